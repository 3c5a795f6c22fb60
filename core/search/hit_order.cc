#include "core/search/hit_order.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "base/radix_sort.h"
#include "base/spread_sort.h"

namespace nearwell {
namespace {

struct KeyedItem {
  uint64_t key;
  ItemRef item;
};

// Sorts each run of equal distances by id rank. `hits` must be sorted by distance. Ranks are read
// only for tied hits.
Status BreakTies(const Snapshot& snapshot, std::span<Hit> hits, IoCounters& io) {
  absl::InlinedVector<KeyedItem, 48> keyed;
  ColumnReader ranks;
  while (!hits.empty()) {
    size_t tie_count = 1;
    while (tie_count < hits.size() && hits[tie_count].distance == hits.front().distance)
      ++tie_count;
    if (tie_count == 1) {
      hits = hits.subspan(1);
      continue;
    }
    keyed.clear();
    for (const Hit& hit : hits.first(tie_count)) {
      ASSIGN_OR_RETURN(const uint32_t rank, snapshot.ReadIdRank(hit.item, ranks, io));
      keyed.push_back({rank, hit.item});
    }
    SpreadSort(std::span(keyed), &KeyedItem::key);
    for (size_t i = 0; i < keyed.size(); ++i) hits[i].item = keyed[i].item;
    hits = hits.subspan(tie_count);
  }
  return OkStatus();
}

bool HasUint16Distance(const Hit& hit) {
  return hit.distance <= UINT16_MAX && hit.distance == static_cast<uint16_t>(hit.distance);
}

// Removes hits that cannot be among the top `k`. This is faster than sorting `hits`.
Status PruneToTopK(const Snapshot& snapshot, std::vector<Hit>& hits, uint32_t k, IoCounters& io) {
  TopKThreshold distances;
  distances.Reset(k);
  for (const Hit& hit : hits) distances.Add(hit.distance);
  std::vector<TopKThreshold> tied_ranks(snapshot.segments.size());
  for (TopKThreshold& ranks : tied_ranks) ranks.Reset(k);

  ColumnReader reader;
  size_t kept_count = 0;
  for (const Hit& hit : hits) {
    if (hit.distance > distances.kth()) continue;
    if (hit.distance == distances.kth()) {
      ASSIGN_OR_RETURN(const uint32_t rank, snapshot.ReadIdRank(hit.item, reader, io));
      if (!tied_ranks[hit.item.segment].Add(rank)) continue;
    }
    hits[kept_count++] = hit;
  }
  hits.resize(kept_count);
  return OkStatus();
}

// Sorts `hits` by distance, then by id rank. Within one segment, rank order equals id order.
Status SortByDistanceAndRank(const Snapshot& snapshot, std::span<Hit> hits, IoCounters& io) {
  constexpr size_t kMaxComparisonSortSize = 48;
  if (hits.size() <= kMaxComparisonSortSize || !std::ranges::all_of(hits, HasUint16Distance)) {
    SpreadSort(hits, &Hit::distance);
    return BreakTies(snapshot, hits, io);
  }
  // Integer distances tie often, and a comparison sort would take longer than the search.
  uint32_t max_segment_size = 0;
  for (const SegmentView& view : snapshot.segments) {
    max_segment_size = std::max(max_segment_size, view.segment->size);
  }
  const auto rank_bits = std::bit_width(max_segment_size);
  const auto buffer = std::make_unique_for_overwrite<KeyedItem[]>(2 * hits.size());
  const std::span<KeyedItem> keyed(buffer.get(), 2 * hits.size());
  uint64_t all_bits = 0;
  ColumnReader ranks;
  for (size_t i = 0; i < hits.size(); ++i) {
    ASSIGN_OR_RETURN(const uint32_t rank, snapshot.ReadIdRank(hits[i].item, ranks, io));
    keyed[i] = {uint64_t{static_cast<uint16_t>(hits[i].distance)} << rank_bits | rank,
                hits[i].item};
    all_bits |= keyed[i].key;
  }
  std::ranges::transform(RadixSort<8>(keyed.first(hits.size()), keyed.last(hits.size()),
                                      static_cast<int>(std::bit_width(all_bits)), &KeyedItem::key),
                         hits.begin(), [&](const KeyedItem& sorted) {
                           return Hit{
                               static_cast<double>(static_cast<uint16_t>(sorted.key >> rank_bits)),
                               sorted.item};
                         });
  return OkStatus();
}

Status SortTiesById(const Snapshot& snapshot, std::span<Hit> tied, IoCounters& io) {
  std::vector<std::pair<std::string, ItemRef>> items_by_id;
  items_by_id.reserve(tied.size());
  for (const Hit& hit : tied) {
    ASSIGN_OR_RETURN(const PinnedSlice id, snapshot.ReadId(hit.item, io));
    items_by_id.emplace_back(id.bytes(), hit.item);
  }
  std::ranges::sort(items_by_id, {}, &decltype(items_by_id)::value_type::first);
  for (size_t i = 0; i < tied.size(); ++i) tied[i].item = items_by_id[i].second;
  return OkStatus();
}

}  // namespace

Status SortAndTruncateHits(const Snapshot& snapshot, std::vector<Hit>& hits, uint32_t k,
                           IoCounters& io) {
  // Below this size, sorting all hits is as fast as pruning first.
  if (hits.size() > 8 * size_t{k} + 48) {
    RETURN_IF_ERROR(PruneToTopK(snapshot, hits, k, io));
  }
  RETURN_IF_ERROR(SortByDistanceAndRank(snapshot, hits, io));
  const size_t kept_count = std::min<size_t>(hits.size(), k);
  // Id ranks are not comparable across segments, so ties that span segments are sorted by id.
  for (size_t begin = 0, end = 0; begin < kept_count && snapshot.segments.size() > 1; begin = end) {
    bool spans_segments = false;
    for (; end < hits.size() && hits[end].distance == hits[begin].distance; ++end) {
      spans_segments = spans_segments || hits[end].item.segment != hits[begin].item.segment;
    }
    if (spans_segments)
      RETURN_IF_ERROR(SortTiesById(snapshot, std::span(hits).subspan(begin, end - begin), io));
  }
  hits.resize(kept_count);
  return OkStatus();
}

}  // namespace nearwell
