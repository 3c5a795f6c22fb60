#include "core/space/sparse/sparse_scorer.h"

#include <algorithm>
#include <cmath>

#include "storage/read_rows.h"

namespace nearwell {

void SparseScorer::Bind(std::span<const std::string_view> queries, uint32_t /*k*/) {
  matcher_query_.reset();
  queries_.resize(std::max(queries_.size(), queries.size()));
  for (size_t i = 0; i < queries.size(); ++i) {
    quantizer_.EncodeQuery(queries[i], queries_[i].query);
    queries_[i].terms_by_weight.clear();
  }
}

Status SparseScorer::Scan(const Block& block, std::span<QueryContext* const> contexts) {
  positions_.clear();
  for (uint32_t position = block.begin; position < block.end; ++position) {
    if (!block.Excludes(position)) positions_.push_back(position);
  }
  for (QueryContext* context : contexts) RETURN_IF_ERROR(ScoreSlots(block, positions_, *context));
  return OkStatus();
}

Status SparseScorer::ScoreSlots(const Block& block, std::span<const uint32_t> positions,
                                NormMemo* norms, QueryContext& context) {
  constexpr double kRoundingMargin = 1e-9;
  const SparseQuery& query = GetQuery(context.query);
  const bool needs_reencoding = block.has_stale_statistics && model().has_expiring_weights();
  CandidateSet& candidate_set = context.candidate_set;
  const uint64_t statistics_id = model().statistics_id();
  Status read_status;
  RETURN_IF_ERROR(ReadRows<4>(
      positions.size(), context.stats.io,
      [&](size_t i) {
        const uint32_t slot = block.Item(positions[i]).slot;
        if (norms != nullptr) norms->Prefetch(slot);
        return RowRef{block.details, slot};
      },
      [&](size_t i, std::string_view detail) {
        const ItemRef item = block.Item(positions[i]);
        SparseVector document = AsSpan<WeightedTerm>(detail);
        std::span<const TermMatch> matches = Match(context.query, document);
        if (matches.empty()) return candidate_set.OfferExact(1, item);
        double shared_mass = 0;
        for (const TermMatch& match : matches)
          shared_mass += query.GetMass(query.terms[match.query_index].weight);
        if (1 - query.BoundSimilarity(shared_mass) - kRoundingMargin >
            Square(candidate_set.cutoff())) {
          return;
        }
        if (needs_reencoding) {
          const StatusOr<PinnedSlice> text = block.objects->Get(item.slot, context.stats.io);
          if (!text.ok()) return read_status.Update(text.status());
          model().Encode(text->bytes(), reencoded_document_);
          document = reencoded_document_;
          matches = Match(context.query, document);
        }
        ++context.stats.distances;
        const double norm = norms != nullptr
                                ? norms->GetNorm(item.slot, document, model(), statistics_id)
                                : model().ComputeNorm(document);
        candidate_set.OfferExact(model().ComputeDistance(query, document, norm, matches), item);
      }));
  return read_status;
}

double SparseScorer::DistanceToSummary(uint32_t query, std::string_view summary) {
  double dot_product = 0;
  for (const TermMatch& match : Match(query, AsSpan<WeightedTerm>(summary)))
    dot_product += GetQuery(query).terms[match.query_index].weight * match.document_weight;
  return std::sqrt(std::max(1 - dot_product / std::sqrt(GetQuery(query).total_mass), 0.0));
}

std::span<const TermMatch> SparseScorer::Match(uint32_t query, SparseVector document) {
  if (std::exchange(matcher_query_, query) != query) matcher_.Reset(GetQuery(query).terms);
  return matcher_.Match(document);
}

std::span<const WeightedTerm> SparseScorer::GetTermsByWeight(uint32_t query) {
  auto& [sparse_query, terms] = queries_[query];
  if (!terms.empty()) return terms;
  terms = sparse_query.terms;
  std::ranges::stable_sort(
      terms, [](const WeightedTerm& a, const WeightedTerm& b) { return a.weight > b.weight; });
  double suffix_mass = 0;
  for (WeightedTerm& entry : terms | std::views::reverse) {
    suffix_mass += sparse_query.GetMass(entry.weight);
    entry.weight = sparse_query.BoundSimilarity(suffix_mass);
  }
  return terms;
}

}  // namespace nearwell
