#include "core/space/vector/euclidean_scorer.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <cmath>

#include "core/space/find_kernels.h"
#include "core/space/vector/block_copies.h"
#include "core/space/vector/scan_plan.h"
#include "storage/read_rows.h"

namespace nearwell {
namespace {

// Unpacking a block takes about as long as it then saves for this many queries.
constexpr size_t kMinQueriesToUnpack = 32;
// Weighting a block takes about as long as this many queries take to apply their weights directly.
constexpr size_t kMinQueriesToWeight = 2;
// Finding a block's live items takes about as long as multiplying this many values of each.
constexpr size_t kValuesPerExclusionTest = 128;
// Copying an item's code takes about as long as this many queries take to filter it.
constexpr size_t kQueriesPerCopy = 16;
// With a larger k, most of a block's candidates are among the best so far.
constexpr uint32_t kMaxKToOrderOffers = 32;

double ClampedSqrt(double squared_distance) { return std::sqrt(std::max(squared_distance, 0.0)); }

}  // namespace

EuclideanScorer::EuclideanScorer(const PcaTransform& transform, uint32_t block_slots)
    : TransformingScorer(transform), fine_positions_(block_slots), fine_codes_(block_slots) {
  for (size_t i = 0; i < filter_states_.size(); ++i)
    filter_states_[i] = filter_buffers_[i].CreateState(transform.width(), block_slots);
}

void EuclideanScorer::Bind(std::span<const std::string_view> queries, uint32_t k) {
  TransformingScorer::Bind(queries, k);
  // A larger k takes longer to reach its final cutoff. The queries of a batch share this memory.
  constexpr size_t kMaxTotalDeferredCount = 32'768;
  max_deferred_count_ = 1024 + std::min(16 * size_t{k == kUnlimited ? 0 : k},
                                        kMaxTotalDeferredCount / (1 + queries.size()));
  dense_filter_.Bind(points());
  queries_.resize(std::max(queries_.size(), queries.size()));
  for (size_t i = 0; i < queries.size(); ++i) {
    if (transform().has_fine_sketches()) queries_[i].fine.Assign(points(), i);
    queries_[i].weighted.reset();
    queries_[i].coarse_top_k.Reset(k);
    queries_[i].deferred.clear();
  }
}

// This is inlined because most sketches end at its test of the cutoff.
[[gnu::always_inline]] inline void EuclideanScorer::OfferFineSketch(const char* sketch,
                                                                    ItemRef item,
                                                                    QueryContext& context) {
  QueryState& query = queries_[context.query];
  if (AppliesWeights(context) && !query.weighted)
    query.weighted.emplace(points(), context.query, context.distortion);
  const Interval distance =
      query.weighted ? query.weighted->DistanceTo(sketch) : query.fine.DistanceTo(sketch);
  if (distance.lower <= GetCutoff(context)) Offer(distance, item, context);
}

Status EuclideanScorer::Scan(const Block& block, std::span<QueryContext* const> contexts) {
  CoarseSketches sketches =
      CoarseSketches::View(block.sketches, block.count, transform().width(), transform().bits);
  sketches.codes.begin = block.begin;
  sketches.codes.end = block.end;
  sketches.codes.next = block.next;
  const bool is_weighted = AppliesWeights(*contexts.front());
  if (is_weighted && !transform().has_fine_sketches() && contexts.size() < kMinQueriesToWeight) {
    QueryContext& context = *contexts.front();
    WeightedQuery(points(), context.query, context.distortion)
        .Scan(block, sketches, GetUnits(context), context.candidate_set, weighted_scratch_);
    return OkStatus();
  }
  const CoarseBlock codes = PrepareCodes(block, sketches.codes, contexts);
  if (codes.begin == codes.end) return OkStatus();

  const absl::Cleanup unpin_fine_sketches = [this] { fine_sketches_.reset(); };
  const size_t query_count = contexts.size();
  // An approximate answer must not depend on the other queries of its batch.
  const bool may_be_dense = transform().has_fine_sketches() && !contexts.front()->allows_estimates;
  ScanPlan plan(transform(), codes.end - codes.begin, may_be_dense ? query_count : 0, is_weighted);
  dense_contexts_.clear();
  while (!contexts.empty() && !plan.ShouldSkipCoarseSketches()) {
    const auto group = contexts.first(std::min(contexts.size(), CodeFilterState::kMaxBatchSize));
    contexts = contexts.subspan(group.size());
    FilterCoarseSketches(sketches, codes, group);
    for (size_t i = 0; i < group.size(); ++i) {
      const CodeFilterState& state = filter_states_[i];
      if (plan.AddQuery(state.candidate_count) == ScanPlan::Refinement::kDense) {
        dense_contexts_.push_back(group[i]);
      } else if (state.candidate_count > 0) {
        RETURN_IF_ERROR(ProcessCandidates(block, sketches, state,
                                          GetPointError(sketches, codes, *group[i]) + state.error,
                                          query_count, *group[i]));
      }
    }
  }
  dense_contexts_.append_range(contexts);
  return dense_contexts_.empty() ? OkStatus() : ScanFineSketches(block, dense_contexts_);
}

void EuclideanScorer::FindLivePositions(const Block& block) {
  live_positions_.resize(block.end - block.begin);
  size_t count = 0;
  for (uint32_t position = block.begin; position < block.end; ++position) {
    live_positions_[count] = position;
    count += block.Excludes(position) ? 0 : 1;
  }
  live_positions_.resize(count);
}

CoarseBlock EuclideanScorer::PrepareCodes(const Block& block, CoarseBlock codes,
                                          std::span<QueryContext* const> contexts) {
  is_compacted_ = false;
  if (block.excluded != nullptr && contexts.size() * codes.width >= 16 * kValuesPerExclusionTest) {
    FindLivePositions(block);
    const size_t excluded_count = block.end - block.begin - live_positions_.size();
    is_compacted_ = contexts.size() * excluded_count > kQueriesPerCopy * live_positions_.size();
    if (is_compacted_) codes = SelectCodes(codes, live_positions_, copied_words_[0]);
  }
  if (codes.bits < 8 && contexts.size() >= kMinQueriesToUnpack)
    return UnpackCodes(codes, copied_words_[1]);
  if (!transform().has_fine_sketches() && AppliesWeights(*contexts.front()))
    return ApplyWeights(codes, contexts.front()->distortion.weights, copied_words_[1]);
  return codes;
}

double EuclideanScorer::GetPointError(const CoarseSketches& sketches, const CoarseBlock& codes,
                                      const QueryContext& context) const {
  const double error = double{sketches.error} + points().errors[context.query].leading;
  return codes.weights.empty() ? error : error * context.distortion.max_factor;
}

void EuclideanScorer::FilterCoarseSketches(const CoarseSketches& sketches, const CoarseBlock& codes,
                                           std::span<QueryContext* const> contexts) {
  // An error's direction is random, so this is three standard deviations of its cosine.
  const auto get_likely_error_cosine = [&] {
    return std::min(3 / std::sqrt(static_cast<float>(codes.width)), 1.0F);
  };
  const std::span<CodeFilterState> states = std::span(filter_states_).first(contexts.size());
  for (size_t i = 0; i < states.size(); ++i) {
    const QueryContext& context = *contexts[i];
    states[i].point = points().leading[context.query];
    states[i].max_error_cosine = context.allows_estimates ? get_likely_error_cosine() : 1;
    states[i].threshold =
        static_cast<float>(GetCutoff(context) + GetPointError(sketches, codes, context));
  }
  FilterCodes(codes, states);
  if (!is_compacted_) return;
  for (CodeFilterState& state : states) {
    // An infinite threshold also keeps the padding.
    while (state.candidate_count > 0 &&
           std::cmp_greater_equal(state.positions[state.candidate_count - 1], codes.end))
      --state.candidate_count;
    for (int32_t& position : std::span(state.positions, state.candidate_count))
      position = static_cast<int32_t>(live_positions_[position]);
  }
}

Status EuclideanScorer::ProcessCandidates(const Block& block, const CoarseSketches& sketches,
                                          const CodeFilterState& filter_state, double error,
                                          size_t query_count, QueryContext& context) {
  // If the batch will read most of the block's fine sketches, reads them now, while they are in the
  // CPU cache.
  if (transform().has_fine_sketches() && query_count > 1 &&
      filter_state.candidate_count * query_count >= block.count &&
      context.candidate_set.cutoff() < kInfinity) {
    return RefineImmediately(block, filter_state, context);
  }
  // Visits the candidates whose squared distances are in (range_min, range_max]. `visit` may lower
  // `range_max`.
  const auto for_each_candidate = [&](double range_min, const double& range_max, auto visit) {
    const std::span<const float> squared_distances(filter_state.squared_distances,
                                                   filter_state.candidate_count);
    for (size_t i = 0; i < squared_distances.size(); ++i) {
      if (squared_distances[i] > range_max)
        i = FindAtMost(squared_distances, i, static_cast<float>(range_max));
      if (i == squared_distances.size()) break;
      const double squared_distance = squared_distances[i];
      if (squared_distance > range_max || squared_distance <= range_min) continue;
      if (const auto position = static_cast<uint32_t>(filter_state.positions[i]);
          !block.Excludes(position)) {
        visit(squared_distance, position);
      }
    }
  };
  QueryState& query = queries_[context.query];
  double top_k_threshold = -kInfinity;
  if (const uint32_t k = context.candidate_set.k();
      transform().has_fine_sketches() ? k != kUnlimited : k <= kMaxKToOrderOffers) {
    top_k_threshold = query.coarse_top_k.kth();
    for_each_candidate(-kInfinity, top_k_threshold,
                       [&](double squared_distance, uint32_t /*position*/) {
                         query.coarse_top_k.Add(squared_distance);
                         top_k_threshold = query.coarse_top_k.kth();
                       });
  }

  if (!transform().has_fine_sketches()) {
    const auto offer = [&](double squared_distance, uint32_t position) {
      Offer({ClampedSqrt(squared_distance - filter_state.rounding_error) - error,
             ClampedSqrt(squared_distance + filter_state.rounding_error) + error},
            block.Item(position), context);
    };
    if (top_k_threshold > -kInfinity) for_each_candidate(-kInfinity, top_k_threshold, offer);
    for_each_candidate(top_k_threshold,
                       Square(GetCutoff(context) + error) + filter_state.rounding_error, offer);
    return OkStatus();
  }

  top_candidates_.clear();
  for_each_candidate(-kInfinity, kInfinity, [&](double squared_distance, uint32_t position) {
    (squared_distance <= top_k_threshold ? top_candidates_ : query.deferred)
        .push_back({sketches.ComputeLowerBound(filter_state, position, squared_distance) - error,
                    block.Item(position), block.details});
  });
  if (!top_candidates_.empty()) RETURN_IF_ERROR(RefineCandidates(top_candidates_, context));
  return query.deferred.size() < max_deferred_count_ ? OkStatus() : Finish(context);
}

Status EuclideanScorer::RefineImmediately(const Block& block, const CodeFilterState& filter_state,
                                          QueryContext& context) {
  if (!fine_sketches_) fine_sketches_.emplace(*block.details, block.first_slot, block.count);
  size_t count = 0;
  for (const uint32_t position : std::span(filter_state.positions, filter_state.candidate_count)) {
    if (block.Excludes(position)) continue;
    ASSIGN_OR_RETURN(const char* const sketch, fine_sketches_->Get(position, context.stats.io));
    fine_positions_[count] = position;
    fine_codes_[count++] = FineQuery::GetCode(sketch);
  }
  const auto offer = [&](size_t i) {
    OfferFineSketch(FineQuery::GetSketch(fine_codes_[i]), block.Item(fine_positions_[i]), context);
  };
  if (AppliesWeights(context)) {
    for (size_t i = 0; i < count; ++i) offer(i);
    return OkStatus();
  }
  queries_[context.query].fine.Filter(std::span(fine_codes_).first(count), GetCutoff(context),
                                      fine_dots_, fine_survivors_);
  for (const uint32_t i : fine_survivors_) offer(i);
  return OkStatus();
}

Status EuclideanScorer::ScanFineSketches(const Block& block,
                                         std::span<QueryContext* const> contexts) {
  if (!is_compacted_) FindLivePositions(block);
  if (!fine_sketches_) fine_sketches_.emplace(*block.details, block.first_slot, block.count);
  QueryContext& first = *contexts.front();
  for (size_t i = 0; i < live_positions_.size(); ++i) {
    ASSIGN_OR_RETURN(const char* const sketch,
                     fine_sketches_->Get(live_positions_[i], first.stats.io));
    fine_codes_[i] = FineQuery::GetCode(sketch);
  }
  for (QueryContext* const context : contexts.subspan(1))
    block.details->Touch(block.first_slot + block.begin, block.end - block.begin,
                         context->stats.io);

  dense_filter_.SetCodes(std::span(fine_codes_).first(live_positions_.size()),
                         AppliesWeights(first) ? first.distortion : Distortion{});
  while (!contexts.empty()) {
    const auto group = contexts.first(std::min(contexts.size(), kLanes));
    contexts = contexts.subspan(group.size());
    std::array<double, kLanes> cutoffs{};
    for (size_t i = 0; i < group.size(); ++i) cutoffs[i] = GetCutoff(*group[i]);
    dense_filter_.Filter(group, cutoffs.data(), [&](size_t query, size_t row) {
      OfferFineSketch(FineQuery::GetSketch(fine_codes_[row]), block.Item(live_positions_[row]),
                      *group[query]);
    });
  }
  return OkStatus();
}

Status EuclideanScorer::ScoreSlots(const Block& segment, std::span<const uint32_t> slots,
                                   QueryContext& context) {
  if (!transform().has_fine_sketches()) return OfferUnbounded(segment, slots, context);
  top_candidates_.clear();
  for (const uint32_t slot : slots)
    top_candidates_.push_back({0, segment.Item(slot), segment.details});
  return RefineCandidates(top_candidates_, context);
}

Status EuclideanScorer::Finish(QueryContext& context) {
  return RefineCandidates(queries_[context.query].deferred, context);
}

Status EuclideanScorer::RefineCandidates(std::vector<CodeCandidate>& candidates,
                                         QueryContext& context) {
  const double cutoff = GetCutoff(context);
  std::erase_if(candidates,
                [&](const CodeCandidate& candidate) { return candidate.lower > cutoff; });
  RETURN_IF_ERROR(ReadRows<8>(
      candidates.size(), context.stats.io,
      [&](size_t i) { return RowRef{candidates[i].details, candidates[i].item.slot}; },
      [&](size_t i, std::string_view sketch) {
        OfferFineSketch(sketch.data(), candidates[i].item, context);
      }));
  candidates.clear();
  return OkStatus();
}

void EuclideanScorer::Offer(Interval distance, ItemRef item, QueryContext& context) const {
  const Candidate candidate = GetUnits(context).ToCandidate(distance, item);
  if (AppliesWeights(context)) return context.candidate_set.OfferUnscaled(candidate);
  context.candidate_set.Offer(candidate);
}

}  // namespace nearwell
