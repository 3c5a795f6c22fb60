// Changes the attributes of stored items without touching their objects.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/collection/state.h"
#include "core/collection/write.h"

namespace nearwell {

struct EditedItem {
  ItemRef item;
  Sequence sequence;
  std::string attributes;
};

// Returns the new attributes of those of the sorted `items` that `edit` changes. Fails if they
// exceed a limit. `reservation` grows by the memory that storing them takes.
StatusOr<std::vector<EditedItem>> EditAttributes(const Snapshot& snapshot,
                                                 std::span<const ItemRef> items,
                                                 const AttributeEdit& edit,
                                                 MemoryReservation& reservation,
                                                 const TaskContext& context);

// Returns `snapshot` with the attributes of `items`, which must be sorted by item.
StatusOr<Snapshot> ApplyEdits(Snapshot snapshot, std::span<const EditedItem> items,
                              PageCache& cache);

// Applies the stored updates in `range` that the segments of `version` were built without, and
// raises its `last_update` to cover all of them.
Status LoadAttributeUpdates(const CollectionState& state, SequenceRange range,
                            CollectionVersion& version);

}  // namespace nearwell
