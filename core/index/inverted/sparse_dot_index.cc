// A term is an index together with a sign, so every posting has a positive weight. A document's
// score adds its products of equal signs, which bounds its inner product from above. Weights are
// divided by the segment's largest magnitude and by the query's sum, so that no score exceeds 1.
#include "core/index/inverted/sparse_dot_index.h"

#include <algorithm>
#include <cmath>

#include "core/index/inverted/accumulator.h"
#include "core/index/inverted/term_order_search.h"
#include "core/runtime/sampling.h"
#include "core/space/sparse/sparse_dot.h"

namespace nearwell {
namespace {

// What bounds the values of a segment.
struct ValueRange {
  float min = 0;
  float max = 0;

  double magnitude() const { return std::max(-min, max); }
};

// The hash is a bijection, so terms never collide.
Term ToTerm(SparseEntry entry) {
  const uint64_t product =
      ((uint64_t{entry.index} << 1 | (entry.value < 0 ? 1 : 0)) + 1) * 0x9E3779B97F4A7C15;
  return product ^ product >> 32;
}

// Small weights are rounded up, so that no product of two underflows.
float ToWeight(double share) { return static_cast<float>(std::max(share, 1e-15)); }

class SparseDotSearch {
 public:
  SparseDotSearch(const TermIndex& index, ValueRange values, const Expansion& expansion)
      : index_(index), expansion_(expansion), max_magnitude_(values.magnitude()) {
    for (const SparseEntry entry :
         static_cast<SparseDotScorer&>(expansion.scorer).GetQuery(expansion.context.query)) {
      if (entry.value == 0) continue;
      terms_.push_back({ToTerm(entry), std::abs(entry.value)});
      weight_sum_ += std::abs(entry.value);
      has_opposite_signs_ |= entry.value > 0 ? values.min < 0 : values.max > 0;
    }
    margin_ = 1e-6 + 2e-7 * static_cast<double>(terms_.size());
  }

  Status RunExactly() && {
    ASSIGN_OR_RETURN(const std::vector<TermIndex::Match> matches,
                     index_.Find(terms_, expansion_.context.stats.io));
    std::vector<WeightedPostings> terms;
    terms.reserve(matches.size());
    Scoring scoring = {.terms = {},
                       .min_score = std::max(GetMinScore(), std::numeric_limits<float>::min()),
                       .k = expansion_.context.candidate_set.k(),
                       .relative_slack = static_cast<float>(1 - 3 * margin_)};
    for (const TermIndex::Match& match : matches) {
      const auto& [list, weight] =
          terms.emplace_back(match.list(), ToWeight(terms_[match.term_index].weight / weight_sum_));
      scoring.absolute_slack += weight * list.step();
    }
    scoring.terms = terms;
    const std::vector<Posting> documents = AccumulateScores(scoring, expansion_);
    RETURN_IF_ERROR(OfferDocuments(documents));
    if (GetMinScore() >= scoring.min_score) return OkStatus();

    // Too few documents have a score, or negative products have lowered the k-th inner product.
    Scoring rescoring = {.terms = terms, .min_score = GetMinScore()};
    return OfferDocuments(AccumulateScores(rescoring, expansion_, documents));
  }

  Status RunInTermOrder() && {
    std::ranges::stable_sort(terms_, std::greater<>(),
                             [](const WeightedTerm& term) { return double{term.weight}; });
    const auto get_bound = [&](size_t rank) {
      double sum = 0;
      for (const WeightedTerm& term : std::span(terms_).subspan(rank)) sum += term.weight;
      return FloorToFloat(SparseDotToMetric(-sum * max_magnitude_ * (1 + margin_)));
    };
    return ExpandInTermOrder(index_, terms_, get_bound, expansion_);
  }

 private:
  // Returns a lower bound on the score of any hit.
  float GetMinScore() const {
    const double min_product = -SparseDotFromMetric(expansion_.context.candidate_set.cutoff());
    if (min_product <= 0) return 0;
    const double score = min_product / (weight_sum_ * max_magnitude_) * (1 - margin_);
    return static_cast<float>(std::clamp<double>(score, std::numeric_limits<float>::min(), 2));
  }

  // The best documents go first, in groups that grow, since their distances prune the others.
  Status OfferDocuments(std::vector<Posting> documents) const {
    const Block& segment_block = expansion_.whole_segment;
    CandidateSet& candidates = expansion_.context.candidate_set;
    std::vector<uint32_t> slots;
    for (size_t size = candidates.k(); !documents.empty(); size *= 8) {
      slots.clear();
      for (const float min_score = GetMinScore();
           const auto [slot, score] : ExtractBestDocuments(documents, size)) {
        if (score < min_score) continue;
        score > 0 || has_opposite_signs_ ? slots.push_back(slot)
                                         : candidates.OfferExact(1, segment_block.Item(slot));
      }
      if (slots.empty() && GetMinScore() > 0) break;
      SortSlots(slots);
      RETURN_IF_ERROR(expansion_.scorer.ScoreSlots(segment_block, slots, expansion_.context));
    }
    return OkStatus();
  }

  const TermIndex& index_;
  const Expansion& expansion_;
  const double max_magnitude_;
  std::vector<WeightedTerm> terms_;
  double weight_sum_ = 0;
  bool has_opposite_signs_ = false;  // Whether any product can be negative.
  double margin_;                    // The relative rounding error of a score.
};

class SparseDotIndex final : public Index {
 public:
  SparseDotIndex(TermIndex terms, ValueRange values) : terms_(std::move(terms)), values_(values) {}

  Status Expand(const Expansion& expansion) const override {
    SparseDotSearch search(terms_, values_, expansion);
    return expansion.params.quota == kUnlimited ? std::move(search).RunExactly()
                                                : std::move(search).RunInTermOrder();
  }

  bool ranks_entries() const override { return false; }
  std::string_view name() const override { return "inverted"; }
  Parameters parameters() const override { return {{"terms", terms_.dictionary.term_count()}}; }

 private:
  TermIndex terms_;
  ValueRange values_;
};

}  // namespace

StatusOr<Layout> BuildSparseDotIndex(const IndexInput& input) {
  ValueRange values;
  for (const std::string_view object : input.objects) {
    for (const SparseEntry& entry : AsSpan<SparseEntry>(object))
      values = {std::min(values.min, entry.value), std::max(values.max, entry.value)};
  }
  const auto slot_count = static_cast<uint32_t>(input.objects.size());
  TermIndex::PostingsByTerm postings;
  for (uint32_t slot = 0; slot < slot_count; ++slot) {
    if (slot % 4096 == 0) RETURN_IF_ERROR(input.task.Check());
    for (const SparseEntry entry : AsSpan<SparseEntry>(input.objects[slot])) {
      if (entry.value != 0)
        postings[ToTerm(entry)].push_back(
            {slot, ToWeight(std::abs(entry.value) / values.magnitude())});
    }
  }
  ByteWriter directory;
  directory.Put(values);
  TermIndex::Write(std::move(postings), slot_count, /*has_codes=*/false, input.pages, directory);
  Layout layout;
  layout.AddBlocks(MakeIndexRange(slot_count), input.quantizer);
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenSparseDotIndex(const StoredIndex& stored) {
  ByteReader reader(stored.directory);
  const auto values = reader.Get<ValueRange>();
  ASSIGN_OR_RETURN(TermIndex terms, TermIndex::Open(reader, stored.file));
  RETURN_IF_ERROR(reader.Finish("inverted index"));
  return std::make_unique<SparseDotIndex>(std::move(terms), values);
}

}  // namespace nearwell
