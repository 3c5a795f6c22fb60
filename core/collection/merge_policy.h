// Selects the adjacent segments to rebuild as one.
#pragma once

#include <optional>
#include <span>

#include "core/search/segment.h"

namespace nearwell {

// Holds the index range [begin, end) in a snapshot's segments.
struct MergeRange {
  size_t begin;
  size_t end;
};

// Estimates the Segment::item_bytes that `view` would have if it were rebuilt.
size_t EstimateLiveBytes(const SegmentView& view);

// Returns the highest-priority maintenance merge: repairing corruption, sealing the tail below
// `seal_end`, dropping deleted items, absorbing attribute updates, or merging segments of similar
// size. Segment sizes then form a geometric series, so there are few segments and an item is
// rebuilt only a logarithmic number of times.
std::optional<MergeRange> PickNextMerge(std::span<const SegmentView> segments, Sequence seal_end,
                                        size_t max_segment_bytes);

// Returns the sealed segment whose attribute updates take the most memory, if that is more than the
// tail takes.
std::optional<MergeRange> PickMostUpdatedSegment(std::span<const SegmentView> segments);

// Returns the longest prefix of the segments starting in `range` whose live bytes fit in
// `max_segment_bytes`. It has at least one segment, or is nullopt if none starts in `range`.
std::optional<MergeRange> PickLargestMerge(std::span<const SegmentView> segments,
                                           SequenceRange range, size_t max_segment_bytes);

// Returns the quantizer of `field` to reuse for `merge`, which has `item_count` live items, or null
// if the build should train one. A query is prepared once per quantizer, so there should be few.
std::shared_ptr<const Quantizer> ChooseSharedQuantizer(std::span<const SegmentView> segments,
                                                       size_t field, MergeRange merge,
                                                       size_t item_count, bool retrain,
                                                       size_t max_segment_bytes);

}  // namespace nearwell
