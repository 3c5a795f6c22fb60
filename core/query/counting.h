// Counts items by the values and the types of their attributes.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/memory_pool.h"
#include "core/filter/evaluator.h"

namespace nearwell {

struct GroupCount {
  std::string key;  // Empty for the items that have no value.
  uint64_t count;
};

// Counts the items of `selection` that have each value at `path`, and returns the largest groups
// first. An item counts once for each distinct element of a list. `reservation` covers the result.
StatusOr<std::vector<GroupCount>> CountGroups(const Snapshot& snapshot, const Selection& selection,
                                              const AttributePath& path,
                                              MemoryReservation& reservation,
                                              const TaskContext& context);

struct AttributeSummary {
  AttributePath path;
  uint64_t item_count;
  std::array<uint64_t, kValueTypes.size()> item_counts_by_type;
};

// Describes, in order of name, up to AttributeTable::kMaxPathCount paths that live items have.
StatusOr<std::vector<AttributeSummary>> SummarizeAttributes(const Snapshot& snapshot,
                                                            const TaskContext& context);

}  // namespace nearwell
