#include "core/space/vector/unsketched_scorer.h"

#include "storage/read_rows.h"

namespace nearwell {

void UnsketchedScorer::Bind(std::span<const std::string_view> queries, uint32_t k) {
  TransformingScorer::Bind(queries, k);
  queries_.assign_range(queries);
}

Status UnsketchedScorer::Scan(const Block& block, std::span<QueryContext* const> contexts) {
  if (block.begin == block.end) return OkStatus();
  const Geometry& geometry = *transform().geometry;
  const auto score_object = [&](size_t i, std::string_view object) {
    const auto position = static_cast<uint32_t>(block.begin + i);
    if (block.Excludes(position)) return;
    for (QueryContext* context : contexts) {
      ++context->stats.distances;
      const auto [query, vector] = DecodeVectors(queries_[context->query], object);
      const double reported = geometry.Distance(query, vector);
      // A converted distance is inexact, so it is offered as an interval and recomputed later.
      const double metric = geometry.ToMetric(reported);
      const double margin = geometry.reports_metric() ? 0 : 1e-9 * metric + 1e-300;
      context->candidate_set.Offer({metric - margin, metric + margin, block.Item(position)});
    }
  };
  const uint32_t first = block.first_slot + block.begin;
  const uint32_t count = block.end - block.begin;
  for (QueryContext* context : contexts.subspan(1))
    block.objects->Touch(first, count, context->stats.io);
  return ReadRows<2>(
      count, contexts.front()->stats.io,
      [&](size_t i) { return RowRef{block.objects, static_cast<uint32_t>(first + i)}; },
      score_object);
}

}  // namespace nearwell
