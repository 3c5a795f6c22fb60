#pragma once

#include <vector>

#include "core/cluster/bulk_search.h"
#include "core/cluster/records/list_plan.h"

namespace nearwell {

// For one clause, the indexed values that are near each distinct value of some queries.
class ValueLists {
 public:
  struct [[gnu::packed]] Entry {
    double term;  // The weighted distance.
    ValueId id;
  };
  struct List {
    ListBounds bounds{};
    std::vector<Entry> entries;  // The rows that lack the field count as one more value.
  };

  // Finds the lists of the queries at `positions`. It adds their size to `memory`.
  static StatusOr<ValueLists> Create(const RecordIndex& index, const RecordQueries& queries,
                                     std::span<const uint32_t> positions, size_t clause,
                                     double frontier, BulkSearch& search,
                                     MemoryReservation& memory);

  // Returns the weighted frontier.
  double frontier() const { return frontier_; }
  const List& Get(ValueId query_value) const { return lists_.at(query_value); }

 private:
  double frontier_ = 0;
  absl::flat_hash_map<ValueId, List> lists_;
};

}  // namespace nearwell
