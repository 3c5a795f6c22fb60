#pragma once

#include <optional>
#include <vector>

#include "core/space/sparse/norm_memo.h"
#include "core/space/sparse/sparse_quantizer.h"
#include "core/space/sparse/term_matcher.h"

namespace nearwell {

// Scores documents from their stored terms. Every candidate that it offers has an exact distance.
class SparseScorer final : public Scorer {
 public:
  explicit SparseScorer(const SparseQuantizer& quantizer) : quantizer_(quantizer) {}

  void Bind(std::span<const std::string_view> queries, uint32_t k) override;
  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override;
  double DistanceToSummary(uint32_t query, std::string_view summary) override;

  // `block` may be any block, and `positions` are then relative to it.
  Status ScoreSlots(const Block& block, std::span<const uint32_t> positions,
                    QueryContext& context) override {
    return ScoreSlots(block, positions, nullptr, context);
  }
  // `norms` belongs to the segment of `block`, or is null.
  Status ScoreSlots(const Block& block, std::span<const uint32_t> positions, NormMemo* norms,
                    QueryContext& context);

  const TermModel& model() const { return quantizer_.model(); }
  const SparseQuery& GetQuery(uint32_t query) const { return queries_[query].query; }

  // Returns the terms of `query` in descending order of weight. Each entry's `weight` is replaced
  // by an upper bound on the similarity of a document that has none of the terms before it.
  std::span<const WeightedTerm> GetTermsByWeight(uint32_t query);

 private:
  struct QueryState {
    SparseQuery query;
    std::vector<WeightedTerm> terms_by_weight;
  };

  std::span<const TermMatch> Match(uint32_t query, SparseVector document);

  const SparseQuantizer& quantizer_;
  std::vector<QueryState> queries_;
  std::vector<uint32_t> positions_;
  std::vector<WeightedTerm> reencoded_document_;
  TermMatcher matcher_;
  std::optional<uint32_t> matcher_query_;
};

}  // namespace nearwell
