// Searches a segment of which a selective filter has left few slots, without its index.
#include "core/search/search_executor.h"

namespace nearwell {

bool SearchExecutor::NeedsScorer(uint32_t segment) const {
  const SegmentView& view = snapshot_->segments[segment];
  const FieldSegment& field = snapshot_->GetField(segment);
  return view.live() > 0 && field.size > 0 &&
         (!view.live_slots || view.live() >= field.quantizer->random_access().min_slots);
}

Status SearchExecutor::ScoreListedSlots(uint32_t segment, QueryContext& context) {
  // The cutoff is tightened, and cancellation is checked, after this many slots.
  constexpr size_t kChunkSize = 512;
  const SegmentView& view = snapshot_->segments[segment];
  const FieldSegment& field = snapshot_->GetField(segment);
  std::span<const uint32_t> remaining = *view.live_slots;
  if (view.segment->has_named_fields) {
    listed_field_slots_.clear();
    for (const uint32_t slot : remaining) {
      if (field.Contains(slot)) listed_field_slots_.push_back(field.ToFieldSlot(slot));
    }
    remaining = listed_field_slots_;
  }
  const Block whole_segment = MakeSegmentBlock(segment);
  Scorer* const scorer = segments_[segment].quantizer != nullptr ? &GetScorer(segment) : nullptr;
  while (!remaining.empty()) {
    const std::span<const uint32_t> slots = remaining.first(
        std::min({remaining.size(), kChunkSize, size_t{params_.quota} - context.stats.examined}));
    if (slots.empty()) return QuotaExhaustedError();
    remaining = remaining.subspan(slots.size());
    context.stats.examined += static_cast<uint32_t>(slots.size());
    RETURN_IF_ERROR(scorer != nullptr ? scorer->ScoreSlots(whole_segment, slots, context)
                                      : Scorer::OfferUnbounded(whole_segment, slots, context));
    RETURN_IF_ERROR(GetCollector(context.query).CompactCandidates());
    RETURN_IF_ERROR(CountWork(slots.size() * field.quantizer->random_access().cost));
  }
  return OkStatus();
}

}  // namespace nearwell
