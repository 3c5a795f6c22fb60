#include "core/query/rank_fusion.h"

#include <algorithm>
#include <ranges>

#include "core/search/hit_order.h"

namespace nearwell {

StatusOr<Answer> FuseRanks(const Snapshot& snapshot, uint32_t depth, SearchParams params,
                           ClauseSearcher& searcher) {
  constexpr double kRankOffset = 60;
  const std::span<const Clause> clauses = searcher.clauses();
  params.k = depth;
  if (params.quota != kUnlimited) {
    params.quota /= static_cast<uint32_t>(
        std::ranges::count_if(clauses, [](const Clause& clause) { return clause.weight > 0; }));
  }
  Answer fused;
  std::vector<std::pair<ItemRef, double>> terms;
  std::vector<double> max_terms;
  for (size_t i = 0; i < clauses.size(); ++i) {
    const double weight = clauses[i].weight;
    if (weight == 0) continue;
    max_terms.push_back(weight / (kRankOffset + 1));
    params.radius = snapshot.spaces[clauses[i].field]->default_radius();
    ASSIGN_OR_RETURN(const Answer answer, searcher.Search(snapshot, i, params));
    // One missing item could change every rank.
    if (answer.certain_radius) fused.certain_radius = 0;
    for (uint32_t rank = 1; const Hit& hit : answer.hits)
      terms.emplace_back(hit.item, weight / (kRankOffset + rank++));
  }
  // Terms are added in ascending order, so items with the same ranks in other clauses tie exactly.
  std::ranges::sort(terms);
  std::ranges::sort(max_terms);
  const double max_score = std::ranges::fold_left(max_terms, 0.0, std::plus());
  const auto is_same_item = [](const auto& a, const auto& b) { return a.first == b.first; };
  for (const auto item_terms : terms | std::views::chunk_by(is_same_item)) {
    const double score = std::ranges::fold_left(std::views::values(item_terms), 0.0, std::plus());
    fused.hits.push_back({1 - score / max_score, item_terms.front().first});
  }
  RETURN_IF_ERROR(SortAndTruncateHits(snapshot, fused.hits, kUnlimited, fused.stats.io));
  return fused;
}

}  // namespace nearwell
