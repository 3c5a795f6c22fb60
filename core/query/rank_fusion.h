#pragma once

#include "core/query/clause_searcher.h"

namespace nearwell {

// Returns every item that is among the `depth` nearest under some clause of `searcher`, ordered by
// reciprocal rank fusion. The clauses share the quota of `params` equally, and its k and radius are
// not used.
StatusOr<Answer> FuseRanks(const Snapshot& snapshot, uint32_t depth, SearchParams params,
                           ClauseSearcher& searcher);

}  // namespace nearwell
