// Evaluates the filter and the condition of a write.
#pragma once

#include <span>
#include <vector>

#include "core/filter/resolver.h"

namespace nearwell {

// Returns the items that match `filter`, sorted. Fails if one write may not change so many, or
// if a delete would match everything only because of unknown names.
StatusOr<std::vector<ItemRef>> FindWriteTargets(const Snapshot& snapshot, const Filter& filter,
                                                bool is_delete, const TaskContext& context,
                                                Warnings& warnings);

// Returns FAILED_PRECONDITION, naming an item, unless all of the sorted `items` pass `condition`.
Status CheckCondition(const Snapshot& snapshot, const Filter& condition,
                      std::span<const ItemRef> items, const TaskContext& context,
                      Warnings& warnings);

}  // namespace nearwell
