// Combines the answers of a collection's shards into those of the collection.
#pragma once

#include "server/distributed/scatter.h"

namespace nearwell::distributed {

struct GatheredAnswers {
  SearchResults results;  // Each answer has the hits of all parts, by distance and then by id.
  bool has_warnings = false;
};

// Gathers the queries that every part has answered. `responses` must be those of one search.
StatusOr<GatheredAnswers> GatherAnswers(Scatter::Responses responses, size_t query_count);

// Keeps the `k` nearest hits of `answer`, which is then exact if no part can have missed a nearer
// one.
void KeepNearest(uint32_t k, Answer& answer);

// Returns whether some hit is in several groups of `group_by`. Only without such hits do the
// grouped answers of the shards contain that of the collection.
bool HasOverlappingGroups(const SearchResults& results, const std::string& group_by);

// Replaces the hits of `answer`, which are in `gathered`, by the result of searching only those.
// `view` supplies the spaces of the collection.
Status SearchCandidates(const PinnedView& view, const GatheredItems& gathered, ResolvedQuery query,
                        SearchOptions options, Searcher& searcher, Call& call, Answer& answer);

}  // namespace nearwell::distributed
