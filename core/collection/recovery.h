#pragma once

#include "core/collection/state.h"

namespace nearwell {

// Returns the first version of a stored collection. Sealed segments are opened, or rebuilt if they
// are corrupt or have another layout version. The tail and the deletions are derived from the
// records.
StatusOr<CollectionVersion> Recover(const CollectionState& state, const Dimensions& dimensions,
                                    const StoredCollection& stored);

}  // namespace nearwell
