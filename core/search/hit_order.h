#pragma once

#include <vector>

#include "core/search/query.h"
#include "core/search/segment.h"

namespace nearwell {

// Sorts `hits` by distance and then by id, and keeps the first `k`.
Status SortAndTruncateHits(const Snapshot& snapshot, std::vector<Hit>& hits, uint32_t k,
                           IoCounters& io);

}  // namespace nearwell
