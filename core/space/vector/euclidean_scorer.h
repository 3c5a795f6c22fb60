#pragma once

#include <array>
#include <vector>

#include "core/space/top_k_threshold.h"
#include "core/space/vector/dense_filter.h"
#include "core/space/vector/sketch.h"
#include "core/space/vector/transforming_scorer.h"
#include "core/space/vector/weighted_query.h"
#include "storage/shared_row_reader.h"

namespace nearwell {

// Filters a block's coarse sketches for several queries at a time, then bounds the candidates'
// distances from their fine sketches. It never reads an original.
//
// Reading a fine sketch is a cache miss, so only the current top k by coarse distance are refined
// immediately, to lower the cutoff. The rest are deferred to Finish(), by which time most are
// pruned. Where a block's coarse sketches leave too many candidates, a batch compares all its fine
// sketches with the queries instead.
class EuclideanScorer final : public TransformingScorer {
 public:
  EuclideanScorer(const PcaTransform& transform, uint32_t block_slots);

  void Bind(std::span<const std::string_view> queries, uint32_t k) override;
  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override;
  Status ScoreSlots(const Block& segment, std::span<const uint32_t> slots,
                    QueryContext& context) override;
  Status Finish(QueryContext& context) override;

 private:
  // An item that the coarse sketch could not prune.
  struct CodeCandidate {
    double lower;  // In transformed units.
    ItemRef item;
    const Column* details;
  };

  struct QueryState {
    FineQuery fine;
    std::optional<WeightedQuery> weighted;  // Replaces `fine` under weights; set on first use.
    TopKThreshold coarse_top_k;             // Tracks the coarse squared distances.
    std::vector<CodeCandidate> deferred;
  };

  // Sets `live_positions_` to the positions that `block` does not exclude.
  void FindLivePositions(const Block& block);
  // Returns the form of `codes` that `contexts` filter fastest. If that has only the points at
  // `live_positions_`, sets `is_compacted_`.
  CoarseBlock PrepareCodes(const Block& block, CoarseBlock codes,
                           std::span<QueryContext* const> contexts);
  // Fills `filter_states_` for `contexts`, with positions in the stored block.
  void FilterCoarseSketches(const CoarseSketches& sketches, const CoarseBlock& codes,
                            std::span<QueryContext* const> contexts);
  // Bounds how far the block's codes and the query's point are from the exact points, together.
  double GetPointError(const CoarseSketches& sketches, const CoarseBlock& codes,
                       const QueryContext& context) const;
  // Offers, refines or defers the candidates in `filter_state`. `error` bounds the difference
  // between the distance of two codes and that of their exact points. `query_count` is the number
  // of queries scanning `block`.
  Status ProcessCandidates(const Block& block, const CoarseSketches& sketches,
                           const CodeFilterState& filter_state, double error, size_t query_count,
                           QueryContext& context);
  Status RefineImmediately(const Block& block, const CodeFilterState& filter_state,
                           QueryContext& context);
  Status ScanFineSketches(const Block& block, std::span<QueryContext* const> contexts);
  Status RefineCandidates(std::vector<CodeCandidate>& candidates, QueryContext& context);
  double GetCutoff(const QueryContext& context) const {
    return GetUnits(context).ToPointCutoff(context.candidate_set.cutoff());
  }
  bool AppliesWeights(const QueryContext& context) const {
    return !context.distortion.weights.empty() && !transform().rotates;
  }
  // `distance` is under the search's weights if AppliesWeights().
  void Offer(Interval distance, ItemRef item, QueryContext& context) const;
  void OfferFineSketch(const char* sketch, ItemRef item, QueryContext& context);

  std::vector<QueryState> queries_;
  size_t max_deferred_count_ = 0;  // For each query.
  std::array<CodeFilterBuffers, CodeFilterState::kMaxBatchSize> filter_buffers_;
  std::array<CodeFilterState, CodeFilterState::kMaxBatchSize> filter_states_{};
  std::vector<uint32_t> live_positions_;
  bool is_compacted_ = false;
  std::array<AlignedVector<uint32_t>, 2> copied_words_;
  DenseFilter dense_filter_;
  std::vector<QueryContext*> dense_contexts_;
  std::vector<CodeCandidate> top_candidates_;
  std::vector<float> weighted_scratch_;
  // These serve the refinement of a block's items. The reader exists only during a Scan().
  std::optional<SharedRowReader> fine_sketches_;
  std::vector<uint32_t> fine_positions_;
  std::vector<const uint8_t*> fine_codes_;
  std::vector<int32_t> fine_dots_;
  std::vector<uint32_t> fine_survivors_;
};

}  // namespace nearwell
