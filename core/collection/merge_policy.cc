#include "core/collection/merge_policy.h"

#include <algorithm>

#include "core/collection/state.h"

namespace nearwell {
namespace {

constexpr size_t kMinUpdateBytes = size_t{1} << 20;

// Extends `merge` over each preceding segment that is at most twice its size, up to a total of
// `max_segment_bytes`.
MergeRange ExpandMergeRange(std::span<const SegmentView> segments, MergeRange merge,
                            size_t max_segment_bytes) {
  size_t bytes = 0;
  for (size_t i = merge.begin; i < merge.end; ++i) bytes += EstimateLiveBytes(segments[i]);
  for (; merge.begin > 0; --merge.begin) {
    const size_t older_bytes = EstimateLiveBytes(segments[merge.begin - 1]);
    if (older_bytes > 2 * bytes || older_bytes + bytes > max_segment_bytes) break;
    bytes += older_bytes;
  }
  return merge;
}

}  // namespace

size_t EstimateLiveBytes(const SegmentView& view) {
  return view.live() == 0
             ? 0
             : (view.segment->item_bytes + view.update_bytes()) / view.segment->size * view.live();
}

std::optional<MergeRange> PickNextMerge(std::span<const SegmentView> segments, Sequence seal_end,
                                        size_t max_segment_bytes) {
  size_t sealed_count = 0;
  for (; sealed_count < segments.size() && segments[sealed_count].segment->sealed();
       ++sealed_count) {
    const SegmentView& view = segments[sealed_count];
    // Removing an empty segment needs no free space, and may provide it for the other merges.
    if (view.segment->file->corrupted() || view.live() == 0)
      return MergeRange{sealed_count, sealed_count + 1};
  }
  if (sealed_count < segments.size()) {
    const SequenceRange tail = {segments[sealed_count].segment->range.begin, seal_end};
    if (const auto merge = PickLargestMerge(segments, tail, max_segment_bytes)) {
      return ExpandMergeRange(segments, *merge, max_segment_bytes);
    }
  }
  for (size_t i = sealed_count; i-- > 0;) {
    const MergeRange merge = ExpandMergeRange(segments, {i, i + 1}, max_segment_bytes);
    const bool exceeds_deleted_ratio =
        size_t{segments[i].live()} * 4 <= size_t{segments[i].segment->size} * 3;
    // Updates are cheap to keep, so they wait until a rebuild is small beside them.
    const bool exceeds_updated_ratio =
        segments[i].update_bytes() >=
        std::max<size_t>(segments[i].segment->item_bytes / 4, kMinUpdateBytes);
    if (exceeds_deleted_ratio || exceeds_updated_ratio || merge.begin < i) return merge;
  }
  return std::nullopt;
}

std::optional<MergeRange> PickMostUpdatedSegment(std::span<const SegmentView> segments) {
  size_t max_bytes = 0;
  for (const SegmentView& view : segments)
    max_bytes +=
        view.segment->sealed() ? 0 : view.segment->file->resident_bytes() + view.update_bytes();
  std::optional<MergeRange> merge;
  for (size_t i = 0; i < segments.size(); ++i) {
    if (segments[i].update_bytes() <= max_bytes) continue;
    max_bytes = segments[i].update_bytes();
    merge = {i, i + 1};
  }
  return merge;
}

std::optional<MergeRange> PickLargestMerge(std::span<const SegmentView> segments,
                                           SequenceRange range, size_t max_segment_bytes) {
  const auto starts_in_range = [&](const SegmentView& view) {
    return range.Contains(view.segment->range.begin);
  };
  const auto begin =
      static_cast<size_t>(std::ranges::find_if(segments, starts_in_range) - segments.begin());
  if (begin == segments.size()) return std::nullopt;
  size_t end = begin + 1;
  for (size_t bytes = EstimateLiveBytes(segments[begin]);
       end < segments.size() && starts_in_range(segments[end]); ++end) {
    bytes += EstimateLiveBytes(segments[end]);
    if (bytes > max_segment_bytes) break;
  }
  return MergeRange{begin, end};
}

std::shared_ptr<const Quantizer> ChooseSharedQuantizer(std::span<const SegmentView> segments,
                                                       size_t field, MergeRange merge,
                                                       size_t item_count, bool retrain,
                                                       size_t max_segment_bytes) {
  // A field that few of a segment's items have was trained on too small a sample.
  const auto get_quantizer = [&](const Segment& segment) {
    const FieldSegment& data = segment.fields[field];
    return data.size > segment.size / 4 ? data.quantizer : nullptr;
  };
  const Segment* const largest = FindLargestSealedSegment(segments);
  const auto is_largest = [&](const SegmentView& view) { return view.segment.get() == largest; };
  if (!retrain && largest != nullptr && 2 * item_count < largest->size &&
      std::none_of(&segments[merge.begin], segments.data() + merge.end, is_largest)) {
    return get_quantizer(*largest);
  }
  // Once segments reach the maximum size, each quantizer is reused until the collection has
  // doubled.
  if (merge.begin == 0 || 4 * EstimateLiveBytes(segments[merge.begin - 1]) < max_segment_bytes)
    return nullptr;
  std::shared_ptr<const Quantizer> latest = get_quantizer(*segments[merge.begin - 1].segment);
  size_t latest_item_count = 0;
  size_t total_item_count = 0;
  for (const SegmentView& view : segments.first(merge.begin)) {
    total_item_count += view.live();
    latest_item_count += view.segment->fields[field].quantizer == latest ? view.live() : 0;
  }
  return 2 * latest_item_count <= total_item_count ? latest : nullptr;
}

}  // namespace nearwell
