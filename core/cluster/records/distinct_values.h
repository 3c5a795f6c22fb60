#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "core/cluster/item_ordinal_map.h"

namespace nearwell {

// Numbers the distinct objects of a field, or the distinct groups of RecordComparison::same.
using ValueId = uint32_t;
inline constexpr ValueId kMissingValue = 0;

// Assigns a ValueId to each content hash.
class ValueDictionary {
 public:
  ValueId GetOrAdd(ContentHash hash) { return ids_.try_emplace(hash, size()).first->second; }
  // Returns one more than the largest id.
  ValueId size() const { return static_cast<ValueId>(ids_.size()) + 1; }

 private:
  absl::flat_hash_map<ContentHash, ValueId> ids_;
};

// The objects that a list of items has in one field.
struct DistinctValues {
  std::vector<ValueId> ids;                   // Parallel to the list.
  std::vector<Node> first_nodes = {kNoNode};  // Indexed by id.
  size_t bytes = 0;                           // The size of the distinct objects.

  // Returns the values of each clause of the items' comparison.
  static StatusOr<std::vector<DistinctValues>> Create(const ItemOrdinalMap& items,
                                                      std::span<const Node> nodes,
                                                      const TaskContext& task);
};

// Returns the group of each of `nodes`, none of which may be blank.
StatusOr<std::vector<ValueId>> AssignGroups(const ItemOrdinalMap& items,
                                            std::span<const Node> nodes, ValueDictionary& groups,
                                            const TaskContext& task);

// The positions at which each id occurs in a list.
class ValuePostings {
 public:
  ValuePostings(std::span<const ValueId> ids, size_t id_count);

  // The result is ascending. It is empty for an id that came later.
  std::span<const uint32_t> operator[](ValueId id) const {
    if (id + 1 >= offsets_.size()) return {};
    return std::span(positions_).subspan(offsets_[id], offsets_[id + 1] - offsets_[id]);
  }

 private:
  std::vector<uint32_t> offsets_;
  std::vector<uint32_t> positions_;
};

}  // namespace nearwell
