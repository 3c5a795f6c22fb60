#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/filter/resolver.h"
#include "core/search/query.h"
#include "core/search/segment.h"

namespace nearwell {

// How much there was to search.
struct SearchExtent {
  uint64_t item_count = 0;
  uint64_t segment_count = 0;
  std::vector<uint64_t> block_counts{};  // Indexed by field.

  static SearchExtent Create(const Snapshot& snapshot) {
    SearchExtent extent{snapshot.CountItems(), snapshot.segments.size(),
                        std::vector<uint64_t>(snapshot.spaces.size())};
    for (const SegmentView& view : snapshot.segments) {
      for (size_t field = 0; field < extent.block_counts.size(); ++field)
        extent.block_counts[field] += view.segment->fields[field].objects.blocks.size();
    }
    return extent;
  }
};

// The hits of searches of several shards, each of which has supplied copies of its items.
struct GatheredItems {
  std::vector<ItemView> items;        // Indexed by ItemRef::slot.
  std::shared_ptr<const void> owner;  // Keeps the bytes of `items` valid.
  size_t memory_bytes = 0;
  SearchExtent extent;
};

// The answers to a batch of queries, with the filtered snapshot that their hits refer to.
struct SearchResults {
  std::shared_ptr<const Snapshot> snapshot;
  std::vector<Answer> answers;
  double micros_per_query = 0;
  Warnings warnings{};
  // If set, the hits refer to this, and `snapshot` has no segments.
  std::shared_ptr<const GatheredItems> gathered{};

  SearchExtent GetExtent() const {
    return gathered ? gathered->extent : SearchExtent::Create(*snapshot);
  }

  // Reads the items of up to `max_hits` hits of `answer`, starting at `first_hit`, and calls
  // visit(hit, item) for each until that returns false. An item has only the objects
  // of `fields`. Returns the index of the first hit that `visit` did not accept.
  template <typename Visitor>
  StatusOr<size_t> FetchHits(const Answer& answer, size_t first_hit, size_t max_hits,
                             FieldMask fields, Visitor visit) const {
    const size_t end = first_hit + std::min(max_hits, answer.hits.size() - first_hit);
    if (gathered) {
      for (size_t i = first_hit; i < end; ++i) {
        if (!visit(answer.hits[i], gathered->items[answer.hits[i].item.slot])) return i;
      }
      return end;
    }
    // The counters are copied to keep the same reader, while the answer keeps the statistics of the
    // search alone.
    IoCounters io = answer.stats.io;
    // Hits are prefetched in groups, so that their cache misses overlap.
    std::array<PinnedItem, 16> group;
    for (size_t begin = first_hit; begin < end; begin += group.size()) {
      const size_t count = std::min(group.size(), end - begin);
      for (size_t i = 0; i < count; ++i) {
        ASSIGN_OR_RETURN(group[i], snapshot->ReadItem(answer.hits[begin + i].item, fields, io));
        __builtin_prefetch(group[i].id.bytes().data());
        __builtin_prefetch(group[i].object.bytes().data());
      }
      for (size_t i = 0; i < count; ++i) {
        if (!visit(answer.hits[begin + i], group[i].view())) return begin + i;
      }
    }
    return end;
  }
};

}  // namespace nearwell
