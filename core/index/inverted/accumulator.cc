// Block-max MaxScore, a window of slots at a time.
//
// In each window, some terms are optional: even with the largest weights that they have there, they
// cannot make a hit together. Only the other, essential terms are accumulated. The optional ones
// are then looked up for the documents that could still reach the minimum score.
#include "core/index/inverted/accumulator.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "base/spread_sort.h"
#include "core/index/inverted/score_kernels.h"

namespace nearwell {
namespace {

// With more essential postings than this, scanning a window's sums is faster than revisiting them.
constexpr size_t kMaxSparsePostingCount = kWindowSize / 12;

// Keeps the `documents` whose scores satisfy `predicate`, in order. That is unpredictable, so there
// is no branch.
template <typename Predicate>
void KeepDocuments(std::vector<Posting>& documents, Predicate predicate) {
  size_t count = 0;
  for (const Posting document : documents) {
    documents[count] = document;
    count += static_cast<size_t>(predicate(document.weight));
  }
  documents.resize(count);
}

class Accumulator {
 public:
  Accumulator(Scoring& scoring, const Expansion& expansion)
      : scoring_(scoring),
        min_score_(scoring.min_score),
        segment_block_(expansion.whole_segment),
        stats_(expansion.context.stats) {
    expansion.scratch.assign(std::min(kWindowSize, segment_block_.count + kMaxColumnOverrun), 0);
    sums_ = expansion.scratch.data();
    // The terms that cost the most for their weight are the first to become optional.
    std::ranges::sort(scoring.terms, std::greater<>(), [](const WeightedPostings& term) {
      return static_cast<float>(term.list.bytes() * (term.list.is_dense() ? 4 : 1)) / term.weight;
    });
    for (WeightedPostings& term : scoring.terms) term.list.Rewind();
    terms_.reserve(scoring.terms.size());
    essential_terms_.reserve(scoring.terms.size());
  }

  std::vector<Posting> Run() && {
    for (first_slot_ = segment_block_.begin / kWindowSize * kWindowSize;
         first_slot_ < segment_block_.count; first_slot_ += kWindowSize) {
      ScoreWindow();
    }
    if (results_.size() > pruned_count_) PruneResults();
    return std::move(results_);
  }

 private:
  // A term within the current window.
  struct WindowTerm {
    const WeightedPostings* source;
    std::span<const Posting> postings;
    float max_score;
  };

  bool has_multipliers() const { return !scoring_.multipliers.empty(); }

  void ScoreWindow() {
    terms_.clear();
    float max_score = 0;
    for (WeightedPostings& term : scoring_.terms) {
      const auto [postings, max_weight] = term.list.ReadWindow(first_slot_ / kWindowSize);
      if (max_weight > 0)
        max_score += terms_.emplace_back(&term, postings, term.weight * max_weight).max_score;
    }
    if (max_score < min_score_ && (terms_.empty() || !has_multipliers())) return;

    // With many essential postings, a small margin over the optional terms would leave too many
    // documents to look up.
    constexpr float kSparseOptionalShare = 0.95F;
    constexpr float kDenseOptionalShare = 0.6F;
    bool is_sparse = ChooseOptionalTerms(kSparseOptionalShare);
    if (!is_sparse && !optional_terms_.empty()) ChooseOptionalTerms(kDenseOptionalShare);
    is_sparse = is_sparse && min_score_ > 0;
    is_sparse ? AccumulateSparse() : AccumulateDense();
  }

  // Chooses optional terms whose largest scores add up to at most `share` of the minimum score.
  // Each one's `max_score` becomes the sum over those before it. Returns whether the essential
  // postings are few.
  bool ChooseOptionalTerms(float share) {
    const float limit = has_multipliers() ? 0 : share * min_score_;
    essential_terms_.clear();
    optional_terms_.clear();
    optional_score_ = 0;
    size_t posting_count = 0;
    for (const WindowTerm& term : terms_) {
      if (optional_score_ + term.max_score < limit) {
        optional_terms_.push_back({term.source, term.postings, optional_score_});
        optional_score_ += term.max_score;
      } else {
        essential_terms_.push_back(term);
        posting_count += term.source->list.is_dense() ? kWindowSize : term.postings.size();
      }
    }
    return posting_count <= kMaxSparsePostingCount;
  }

  // Every method leaves `sums_` all zero, except this one.
  void AddPostings(const WindowTerm& term) {
    float* const sums = sums_;
    const float weight = term.source->weight;
    for (const Posting& posting : term.postings)
      sums[posting.slot % kWindowSize] += weight * posting.weight;
  }

  void AccumulateSparse() {
    for (const WindowTerm& term : essential_terms_) AddPostings(term);
    const float min_sum = min_score_ - optional_score_;
    size_t count = 0;
    uint32_t examined_count = 0;
    for (const WindowTerm& term : essential_terms_) {
      for (const Posting& posting : term.postings) {
        float sum = std::exchange(sums_[posting.slot % kWindowSize], 0.0F);
        if (has_multipliers()) sum *= scoring_.multipliers[posting.slot];
        examined_count += sum > 0 ? 1 : 0;
        candidates_[count] = {posting.slot, sum};
        count += sum >= min_sum ? 1 : 0;
      }
    }
    candidate_count_ = count;
    stats_.examined += examined_count;
    CompleteCandidates();
  }

  void AccumulateDense() {
    const std::span<float> sums(sums_, std::min(kWindowSize, segment_block_.count - first_slot_));
    columns_.clear();
    for (const WindowTerm& term : essential_terms_) {
      const auto& [list, weight] = *term.source;
      list.is_dense() ? columns_.push_back({list.column(), weight * list.step()})
                      : AddPostings(term);
    }
    AddColumns(columns_, first_slot_, sums);
    // Complete scores raise the minimum, so the first are collected in short runs. Optional terms
    // need all sums to be zero.
    for (uint32_t begin = 0; begin < sums.size();) {
      const uint32_t size = optional_terms_.empty() ? run_size_ : kWindowSize;
      const std::span<float> run = sums.subspan(begin, std::min<size_t>(size, sums.size() - begin));
      const uint32_t slot = first_slot_ + begin;
      const ScoreCounts counts =
          CollectScores(run, slot, has_multipliers() ? &scoring_.multipliers[slot] : nullptr,
                        min_score_ - optional_score_, candidates_.get());
      candidate_count_ = counts.collected_count;
      stats_.examined += counts.positive_count;
      CompleteCandidates();
      begin += size;
      run_size_ = std::min(4 * run_size_, kWindowSize);
    }
  }

  // Adds the optional terms to the candidates' scores, and the remaining candidates to the results.
  void CompleteCandidates() {
    for (const WindowTerm& term : optional_terms_ | std::views::reverse) {
      if (candidate_count_ == 0) return;
      AddOptionalTerm(term);
    }
    if (segment_block_.excluded != nullptr || first_slot_ < segment_block_.begin) {
      candidate_count_ -= std::ranges::remove_if(candidates(), [&](Posting document) {
                            return segment_block_.Excludes(document.slot);
                          }).size();
    }
    results_.insert(results_.end(), candidates_.get(), candidates_.get() + candidate_count_);
    // Pruning takes linear time, so it waits for the results to grow by a constant factor.
    if (results_.size() > pruned_count_ + pruned_count_ / 8) PruneResults();
  }

  // Raises the minimum score according to the k-th best result, and drops the results below it.
  void PruneResults() {
    if (results_.size() < scoring_.k) return;
    const float kth_score = std::min(FindKthLargestWeight(results_, scoring_.k), 1.0F);
    const float min_score = min_score_ =
        std::max(min_score_, kth_score * scoring_.relative_slack - scoring_.absolute_slack);
    KeepDocuments(results_, [&](float score) { return score >= min_score; });
    pruned_count_ = results_.size();
  }

  // Adds the scores of `term` to the candidates, and drops those that the remaining optional terms
  // cannot make hits.
  void AddOptionalTerm(const WindowTerm& term) {
    // A binary search takes as long as adding this many postings.
    constexpr size_t kSearchCost = 10;
    const auto& [list, weight] = *term.source;
    const auto add_scores = [&](auto get_score) {
      const float min_sum = min_score_ - term.max_score;
      size_t count = 0;
      for (const auto [slot, sum] : candidates()) {
        candidates_[count] = {slot, sum + get_score(slot)};
        count += candidates_[count].weight >= min_sum ? 1 : 0;
      }
      candidate_count_ = count;
    };
    if (list.is_dense()) {
      add_scores([column = list.column(), scale = weight * list.step()](uint32_t slot) {
        return scale * static_cast<float>(column[slot]);
      });
    } else if (candidate_count_ * kSearchCost < term.postings.size()) {
      add_scores([&](uint32_t slot) { return weight * FindWeight(term.postings, slot); });
    } else {
      AddPostings(term);
      add_scores([&](uint32_t slot) { return sums_[slot % kWindowSize]; });
      for (const Posting& posting : term.postings) sums_[posting.slot % kWindowSize] = 0;
    }
  }

  // This binary search has no branch, so the cache misses of several searches overlap.
  static float FindWeight(std::span<const Posting> postings, uint32_t slot) {
    const Posting* first = postings.data();
    for (size_t count = postings.size(); count > 1; count -= count / 2)
      first += first[count / 2].slot <= slot ? count / 2 : 0;
    return first->slot == slot ? first->weight : 0;
  }

  std::span<Posting> candidates() { return {candidates_.get(), candidate_count_}; }

  Scoring& scoring_;
  float& min_score_;
  const Block& segment_block_;
  Stats& stats_;
  std::vector<Posting> results_;
  size_t pruned_count_ = 0;  // The number of results after the last PruneResults().
  uint32_t run_size_ = std::bit_ceil(4 * std::clamp(scoring_.k, 64U, kWindowSize / 4));

  // These describe the current window.
  uint32_t first_slot_ = 0;
  float* sums_;
  std::vector<WindowTerm> terms_;
  std::vector<WindowTerm> essential_terms_;
  std::vector<WindowTerm> optional_terms_;
  float optional_score_ = 0;
  std::vector<WeightedColumn> columns_;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be initialized for every query.
  std::unique_ptr<Posting[]> candidates_ = std::make_unique_for_overwrite<Posting[]>(kWindowSize);
  size_t candidate_count_ = 0;
};

}  // namespace

std::vector<Posting> AccumulateScores(Scoring& scoring, const Expansion& expansion,
                                      std::span<const Posting> earlier) {
  std::vector<Posting> documents = Accumulator(scoring, expansion).Run();
  if (earlier.empty()) return documents;
  Bitmap earlier_slots(expansion.whole_segment.count);
  for (const Posting& document : earlier) earlier_slots.Insert(document.slot);
  std::erase_if(documents, [&](Posting document) { return earlier_slots.Contains(document.slot); });
  return documents;
}

std::vector<Posting> ExtractBestDocuments(std::vector<Posting>& documents, size_t count) {
  if (documents.size() <= count + count / 8) return std::exchange(documents, {});
  const float min_score = FindKthLargestWeight(documents, count);
  std::vector<Posting> best = documents;
  KeepDocuments(best, [&](float score) { return score >= min_score; });
  KeepDocuments(documents, [&](float score) { return score < min_score; });
  return best;
}

void SortSlots(std::span<uint32_t> slots) {
  constexpr size_t kMinCountToSort = 100;
  if (slots.size() >= kMinCountToSort && !std::ranges::is_sorted(slots)) SpreadSort(slots);
}

}  // namespace nearwell
