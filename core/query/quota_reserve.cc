#include "core/query/quota_reserve.h"

#include <algorithm>

#include "core/search/hit_order.h"

namespace nearwell {
namespace {

// Returns up to `max_count` live slots that have `field`. They are taken at even intervals, since
// the items that a filter rejects are often adjacent.
std::vector<uint32_t> PickLiveSlots(const SegmentView& view, const FieldSegment& field,
                                    size_t max_count) {
  const uint32_t stride = view.segment->size / 64 + 1;
  std::vector<uint32_t> slots;
  for (uint32_t offset = 0; offset < stride && slots.size() < max_count; ++offset) {
    for (uint32_t slot = offset; slot < view.segment->size; slot += stride) {
      if (slots.size() < max_count && view.IsLive(slot) && field.Contains(slot))
        slots.push_back(slot);
    }
  }
  std::ranges::sort(slots);
  return slots;
}

}  // namespace

QuotaReserve::QuotaReserve(const Snapshot& snapshot, SearchParams params)
    : matches_(snapshot), params_{.k = params.k, .radius = params.radius} {
  // Listed matches are all scored within the quota.
  if (std::ranges::all_of(snapshot.segments, [](auto& view) { return view.live_slots != nullptr; }))
    return;
  for (SegmentView& view : matches_.segments) {
    const size_t max_count = std::min({params.k - size_, params.quota - size_, view.live()});
    view.live_slots = std::make_shared<const std::vector<uint32_t>>(
        PickLiveSlots(view, view.segment->fields[snapshot.field], max_count));
    view.deleted.reset();
    size_ += view.live();
  }
}

Status QuotaReserve::Complete(std::string_view query, SearchExecutor& executor,
                              SearchExecutor::Checkpoint checkpoint, Answer& answer) const {
  if (!answer.certain_radius) return OkStatus();
  Answer reserved;
  RETURN_IF_ERROR(
      executor.Search(matches_, {&query, 1}, params_, {&reserved, 1}, checkpoint).status());
  answer.stats.Merge(reserved.stats);
  std::vector<Hit>& hits = answer.hits;
  hits.append_range(reserved.hits);
  std::ranges::sort(hits, {}, &Hit::item);
  hits.erase(std::ranges::unique(hits, {}, &Hit::item).begin(), hits.end());
  RETURN_IF_ERROR(SortAndTruncateHits(matches_, hits, params_.k, answer.stats.io));
  if (hits.size() == params_.k)
    answer.certain_radius = std::min(*answer.certain_radius, hits.back().distance);
  return OkStatus();
}

}  // namespace nearwell
