#include "core/index/inverted/exact_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/index/inverted/accumulator.h"
#include "core/space/sparse/sparse_scorer.h"

namespace nearwell {
namespace {

class PostingsSearch {
 public:
  PostingsSearch(const PostingScale& scale, const ExactWeights& exact_weights,
                 const Expansion& expansion)
      : scale_(scale),
        exact_weights_(exact_weights),
        expansion_(expansion),
        scorer_(static_cast<SparseScorer&>(expansion.scorer)),
        query_(scorer_.GetQuery(expansion.context.query)),
        margin_(1e-6 + 2 * kMaxCodeError + 2e-7 * static_cast<double>(query_.terms.size())) {}

  Status Run(const TermIndex& index) && {
    ASSIGN_OR_RETURN(matches_, index.Find(query_.terms, expansion_.context.stats.io));
    std::vector<WeightedPostings> terms = WeighTerms(SelectTerms());

    Scoring scoring = {terms, scale_.inverse_norms, GetMinScore()};
    SetSlack(scoring);
    const std::vector<Posting> documents = AccumulateScores(scoring, expansion_);
    RETURN_IF_ERROR(OfferDocuments(documents));
    if (scale_.inverse_norms.empty() || GetMinScore() >= scoring.min_score) return OkStatus();

    // Some norms were so loosely bounded that the slack was too small.
    scoring = {terms, scale_.inverse_norms, GetMinScore()};
    return OfferDocuments(AccumulateScores(scoring, expansion_, documents));
  }

 private:
  double GetMass(const TermIndex::Match* match) const {
    return query_.GetMass(query_.terms[match->term_index].weight);
  }

  // Returns a lower bound on the score of any hit.
  float GetMinScore() const {
    const double cutoff = expansion_.context.candidate_set.cutoff();
    if (cutoff >= 1) return 0;
    return std::max(static_cast<float>(1 - Square(cutoff) - margin_),
                    std::numeric_limits<float>::min());
  }

  // Returns the terms to accumulate. Under a tight cutoff, it leaves out those with the most
  // postings for their mass, and adds what they could contribute to any cosine to the margin.
  std::vector<const TermIndex::Match*> SelectTerms() {
    std::vector<const TermIndex::Match*> matches(
        std::from_range,
        matches_ | std::views::transform([](const auto& match) { return &match; }));
    // Below this cosine, the extra candidates cost more than dropping terms saves.
    constexpr double kMinCosine = 0.3;
    const double min_cosine = GetMinScore();
    if (!query_.is_cosine || min_cosine <= kMinCosine) return matches;
    std::ranges::sort(matches, {}, [&](const TermIndex::Match* match) {
      return static_cast<double>(match->list().bytes()) / GetMass(match);
    });
    double dropped_mass = 0;
    for (; !matches.empty() &&
           query_.BoundSimilarity(dropped_mass + GetMass(matches.back())) <= min_cosine / 3;
         matches.pop_back()) {
      dropped_mass += GetMass(matches.back());
    }
    margin_ += query_.BoundSimilarity(dropped_mass);
    return matches;
  }

  std::vector<WeightedPostings> WeighTerms(std::span<const TermIndex::Match* const> matches) const {
    const double factor = std::max(scale_.mean_length_ratio, 1.0) /
                          (query_.is_cosine ? std::sqrt(query_.total_mass) : query_.total_mass);
    std::vector<WeightedPostings> terms;
    terms.reserve(matches.size());
    for (const TermIndex::Match* match : matches) {
      const uint32_t index = match->term_index;
      const double idf = query_.idfs.empty() ? 1 : query_.idfs[index];
      terms.push_back(
          {match->list(), static_cast<float>(factor * query_.terms[index].weight * idf)});
    }
    return terms;
  }

  // Sets the slack to the most by which a score exceeds its similarity. With inverse norms, that is
  // only an estimate.
  void SetSlack(Scoring& scoring) const {
    const double ratio = scale_.mean_length_ratio;
    double absolute_slack = 2 * margin_;
    for (const auto& [list, weight] : scoring.terms) absolute_slack += weight * list.step();
    scoring.k = expansion_.context.candidate_set.k();
    scoring.absolute_slack = static_cast<float>(absolute_slack);
    scoring.relative_slack = static_cast<float>(std::min(ratio, 1 / ratio) - scale_.norm_error);
  }

  // The distances of the best k documents prune most of the others.
  Status OfferDocuments(std::vector<Posting> documents) {
    const std::vector<Posting> best =
        ExtractBestDocuments(documents, expansion_.context.candidate_set.k());
    const Block& segment_block = expansion_.whole_segment;
    std::vector<uint32_t> slots;
    slots.reserve(best.size());
    for (const std::span<const Posting> group :
         {std::span(best), std::span<const Posting>(documents)}) {
      slots.clear();
      for (const float min_score = GetMinScore(); const auto [slot, score] : group) {
        if (score < min_score) continue;
        score > 0 ? slots.push_back(slot)
                  : expansion_.context.candidate_set.OfferExact(1, segment_block.Item(slot));
      }
      ScoreFromPostings(matches_, exact_weights_, expansion_, slots);
      SortSlots(slots);
      RETURN_IF_ERROR(
          scorer_.ScoreSlots(segment_block, slots, exact_weights_.norms, expansion_.context));
    }
    return OkStatus();
  }

  const PostingScale& scale_;
  const ExactWeights& exact_weights_;
  const Expansion& expansion_;
  SparseScorer& scorer_;
  const SparseQuery& query_;
  std::vector<TermIndex::Match> matches_;
  // A similarity exceeds its score by at most this, because of rounding and dropped terms.
  double margin_;
};

}  // namespace

Status SearchPostings(const TermIndex& index, const PostingScale& scale,
                      const ExactWeights& exact_weights, const Expansion& expansion) {
  return PostingsSearch(scale, exact_weights, expansion).Run(index);
}

}  // namespace nearwell
