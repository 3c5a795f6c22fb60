#pragma once

#include "core/query/clause_searcher.h"

namespace nearwell {

// Finds the items with the smallest weighted sum of the distances under the clauses of `searcher`.
//
// A hit must have the field of some clause with a positive weight. Unless `includes_unrelated` is
// set, it must also be within that field's default radius.
StatusOr<Answer> SearchWeightedSum(const Snapshot& snapshot, SearchParams params,
                                   bool includes_unrelated, ClauseSearcher& searcher);

// Returns how many items a sum for the `k` nearest first takes from a clause.
uint32_t GetFirstListDepth(uint32_t k, bool is_text);

}  // namespace nearwell
