#pragma once

#include <span>
#include <vector>

#include "core/collection/state.h"
#include "core/collection/write.h"

namespace nearwell {

struct PendingUpsert {
  size_t index;  // In Write::upserts.
  ItemView item;
  std::optional<Sequence> stored_sequence;  // That of the item with the same id, if there is one.
};

// Decides, as if `upserts` were applied to `version` one at a time, which of them are within
// `radius` of an item with another id. Those count as not stored. A blank object is near to no
// other.
StatusOr<std::vector<NearDuplicate>> FindNearDuplicates(CollectionVersion version,
                                                        std::span<const PendingUpsert> upserts,
                                                        double radius, const Schema& schema,
                                                        ComputeResources& resources,
                                                        TaskContext context);

}  // namespace nearwell
