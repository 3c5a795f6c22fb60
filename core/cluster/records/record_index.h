#pragma once

#include <vector>

#include "core/cluster/records/distinct_values.h"

namespace nearwell {

// The distinct objects of one field of a RecordIndex, in a form that can be searched.
struct FieldValues {
  ItemOrdinalMap items;       // Has one live item for each object.
  std::vector<ValueId> ids;   // Indexed by the nodes of `items`.
  std::vector<ItemRef> refs;  // Indexed by id.
  ValuePostings rows;         // The rows that have each id, including kMissingValue.
  double mean_object_bytes;
  // A pair shares this field only if its weighted distance is below this.
  double unrelated_term = kInfinity;

  ValueId GetId(ItemRef item) const { return ids[items.ToNode(item)]; }
};

// The items among which a RecordComparison is searched. Each live item is a row, which has a
// ValueId for each clause. Real fields repeat their values, so each is compared only once.
struct RecordIndex {
  const ItemOrdinalMap& items;
  std::vector<Node> nodes;          // Indexed by row, and ascending.
  std::vector<FieldValues> fields;  // Indexed by clause.
  std::vector<ValueId> value_ids;   // In row-major order.
  std::vector<ValueId> groups;      // Indexed by row.
  ValuePostings group_rows;

  // `items` must have no blanks. It adds their groups to `group_dictionary`.
  static StatusOr<RecordIndex> Create(const ItemOrdinalMap& items,
                                      ValueDictionary& group_dictionary, const TaskContext& task);

  std::span<const Clause> clauses() const { return items.comparison()->clauses; }
  std::span<const ValueId> GetRow(uint32_t row) const {
    return {&value_ids[row * fields.size()], fields.size()};
  }
};

// The items whose neighbours are sought in a RecordIndex.
struct RecordQueries {
  const ItemOrdinalMap& items;
  std::span<const Node> nodes;
  std::vector<DistinctValues> fields;  // Indexed by clause.
  std::vector<ValueId> groups;         // Parallel to `nodes`.
  bool are_indexed;                    // Whether `items` are those of the index.

  static StatusOr<RecordQueries> Create(const ItemOrdinalMap& items, std::span<const Node> nodes,
                                        const RecordIndex& index, ValueDictionary& group_dictionary,
                                        const TaskContext& task);

  // Returns a bit for each clause whose field the query has.
  FieldMask GetPresentClauses(uint32_t query) const;
  ItemOrdinalMap SelectClause(size_t clause) const {
    return items.SelectField(items.comparison()->clauses[clause].field);
  }
};

}  // namespace nearwell
