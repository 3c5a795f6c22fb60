// Keeps the statistics of each field's space equal to those of its live objects.
#pragma once

#include <span>

#include "core/collection/state.h"

namespace nearwell {

bool HasStatistics(const Snapshot& snapshot);

// Updates the spaces of `snapshot` for items of its segments that have become live, and for others
// that have been deleted.
Status UpdateStatistics(std::span<const ItemRef> added_items,
                        std::span<const ItemRef> deleted_items, Snapshot& snapshot);

// Adds the live items of `snapshot` to the statistics of its spaces. A sealed segment supplies them
// from its stored summary.
Status AddLiveItemsToStatistics(Snapshot& snapshot);

// Returns the prepared spaces of all stored records, for builds that precede the first snapshot.
StatusOr<Spaces> ComputeSpacesFromRecords(const CollectionState& state);

// Renews `reservation` for the statistics of `spaces`, if their size has changed much.
void ReserveStatisticsMemory(PageCache& cache, const Spaces& spaces,
                             std::shared_ptr<const MemoryReservation>& reservation);

}  // namespace nearwell
