// The executor's part in an approximate search: which segments stop early, and the services that a
// graph needs.
#include <cmath>

#include "core/search/search_executor.h"

namespace nearwell {
namespace {

double EstimateIncludedShare(const Block& block) {
  constexpr uint32_t kSampleSize = 64;
  uint32_t included_count = 0;
  for (uint32_t i = 0; i < kSampleSize; ++i)
    included_count += block.Excludes(i * block.count / kSampleSize) ? 0 : 1;
  return static_cast<double>(included_count) / kSampleSize;
}

}  // namespace

void SearchExecutor::PlanApproximation(uint32_t segment, uint64_t live_count) {
  if (params_.k == kUnlimited || snapshot_->segments[segment].live_slots) return;
  const FieldSegment& field = snapshot_->GetField(segment);
  SegmentState& state = segments_[segment];
  if (params_.target_recall < 1 && live_count > 0) {
    // This many of the segment's items, live or not, are expected within the final cutoff.
    const double k = static_cast<double>(params_.k) * field.size / static_cast<double>(live_count);
    // A walk for so many would end in an exact search anyway. Only a walk's slack holds beyond
    // the calibrated k.
    constexpr double kMaxWalkShare = 1.0 / 200;
    if (field.size > 0 && k > (field.index->has_graph() ? kMaxWalkShare * field.size
                                                        : Calibration::kHitCounts.back()))
      return;
    if (const std::shared_ptr<const Calibration> calibration = field.calibration)
      state.stop_rule = calibration->GetStopRule(k, params_.target_recall);
  }
  state.uses_graph = field.size > 0 && field.index->has_graph() &&
                     (state.stop_rule.slack < kInfinity || params_.quota != kUnlimited ||
                      params_.trace != nullptr);
}

void SearchExecutor::ApplyStopRule(FrontierEntry& entry, double cutoff) {
  SegmentState& state = segments_[entry.segment];
  if (!entry.is_node()) {
    double relative_share = 1;
    if (const SegmentView& view = snapshot_->segments[entry.segment]; view.deleted) {
      const Block block = MakeBlock(entry.segment, GetBlockEntry(entry.segment, entry.id), {});
      relative_share = EstimateIncludedShare(block) * view.segment->size / view.live();
    }
    // If a filter rejects the query's own region, the hits are unlike those of the calibration.
    constexpr double kMinFirstShare = 0.25;
    state.is_exact = state.is_exact || (state.rank == 1 && relative_share < kMinFirstShare);
    if (const double exponent = snapshot_->GetField(entry.segment).index->rank_exponent();
        exponent > 0)
      entry.priority *= std::pow(static_cast<float>(state.rank), static_cast<float>(exponent));
    state.rank += std::min(relative_share, 1.0);
  }
  if (const auto [slack, max_cutoff] = state.stop_rule;
      slack < kInfinity && cutoff <= max_cutoff && !state.is_exact)
    entry.bound = std::max(entry.bound, static_cast<float>(std::max(entry.priority, 0.0F) / slack));
}

bool SearchExecutor::AllowsEstimates(uint32_t segment) const {
  // Above this target recall, the rare misses that estimates cause would matter.
  constexpr double kMaxTargetRecall = 0.995;
  return segments_[segment].stop_rule.slack < kInfinity &&
         params_.target_recall <= kMaxTargetRecall;
}

Status SearchExecutor::TraverseGraph(FrontierEntry node, QueryContext& context) {
  const FieldSegment& field = snapshot_->GetField(node.segment);
  std::optional<uint32_t> held_out_slot;
  if (params_.held_out && params_.held_out->segment == node.segment)
    held_out_slot = field.ToFieldSlot(params_.held_out->slot);
  cursors_.resize(std::max(cursors_.size(), segments_.size()));
  return field.index->Traverse({node, params_, queries_[context.query],
                                MakeSegmentBlock(node.segment), segments_[node.segment].stop_rule,
                                held_out_slot, context, *this, frontier_, cursors_[node.segment]});
}

StatusOr<std::span<const Candidate>> SearchExecutor::ComputeSlotBounds(
    uint32_t segment, std::span<const uint32_t> slots, QueryContext& context) {
  Scorer& scorer = GetScorer(segment);
  RETURN_IF_ERROR(scorer.Finish(context));
  centre_context_.query = context.query;
  centre_context_.stats = context.stats;
  centre_context_.candidate_set.Reset(kUnlimited, kInfinity);
  Block all = MakeSegmentBlock(segment);
  all.excluded = nullptr;
  RETURN_IF_ERROR(scorer.ScoreSlots(all, slots, centre_context_));
  RETURN_IF_ERROR(scorer.Finish(centre_context_));
  context.stats = centre_context_.stats;

  const Space& space = snapshot_->space();
  std::vector<Candidate>& candidates = centre_context_.candidate_set.GetRemainingCandidates();
  for (Candidate& candidate : candidates) {
    if (candidate.upper < kInfinity) continue;
    ASSIGN_OR_RETURN(const PinnedSlice object,
                     all.objects->Get(candidate.item.slot, context.stats.io));
    const double distance = space.Distance(queries_[context.query], object.bytes());
    ++context.stats.distances;
    candidate = {space.ToInnerMetric(distance), space.ToMetric(distance), candidate.item};
  }
  return candidates;
}

void SearchExecutor::SearchRemainder(uint32_t segment, std::span<const uint32_t> offered_slots) {
  Bitmap& excluded = GetPrivateExclusions(segment);
  for (const uint32_t slot : offered_slots)
    excluded.Insert(snapshot_->GetField(segment).ToItemSlot(slot));
  frontier_.Add({std::numeric_limits<float>::lowest(), 0, segment, FrontierEntry::kRoot});
}

Bitmap& SearchExecutor::GetPrivateExclusions(uint32_t segment) {
  const SegmentView& view = snapshot_->segments[segment];
  std::optional<Bitmap>& excluded = segments_[segment].excluded;
  if (!excluded) excluded = view.deleted ? *view.deleted : Bitmap(view.segment->size);
  return *excluded;
}

}  // namespace nearwell
