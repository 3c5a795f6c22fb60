#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <tuple>

#include "base/lru_map.h"
#include "base/mutex.h"
#include "core/filter/resolver.h"
#include "core/index/index_type.h"
#include "core/runtime/task_context.h"
#include "core/search/segment.h"

namespace nearwell {

// How a filtered snapshot is going to be searched.
struct FilterUsage {
  size_t query_count = 1;
  uint32_t quota = kUnlimited;
  // Whether views may have `live_slots`, which each query of a batch scores on its own.
  bool allows_slot_lists = true;
  uint32_t approximate_k = 0;  // The k of searches with a target recall, and otherwise 0.

  static FilterUsage Create(size_t query_count, const SearchParams& params) {
    return {query_count, params.quota, true,
            params.target_recall < 1 && params.k != kUnlimited ? params.k : 0};
  }
};

// Applies filters to snapshots, and caches the results of each segment. Thread-safe.
//
// In a filtered snapshot, the items that fail the filter count as deleted, so search code is
// independent of filters. Once a selective filter has served many queries, its matches are copied
// into a segment of their own, which is faster still.
class FilterCache {
 public:
  FilterCache(PageCache& page_cache, size_t budget_bytes)
      : page_cache_(page_cache), budget_bytes_(budget_bytes) {}

  // Returns `snapshot` restricted to the items that match `filter`, which may be empty. Errors and
  // `warnings` name the request's `field`.
  StatusOr<std::shared_ptr<const Snapshot>> ApplyFilter(std::shared_ptr<const Snapshot> snapshot,
                                                        const std::string& filter,
                                                        FilterUsage usage, Warnings& warnings,
                                                        const TaskContext& context = {},
                                                        std::string_view field = "filter");

  // Returns the in-memory segment derived from `segment` for `purpose`, calling `build` on a cache
  // miss. It is cached like a copy of matches.
  StatusOr<std::shared_ptr<const Segment>> GetOrBuildDerivedSegment(
      const std::shared_ptr<const Segment>& segment, std::string purpose,
      absl::FunctionRef<StatusOr<std::shared_ptr<const Segment>>(PageCache&)> build);

 private:
  enum class EntryKind : uint8_t { kMatches, kIndexedMatches, kGraphMatches, kDerived };

  struct Entry {
    using Key =
        std::tuple<const Segment*, const Bitmap*, const UpdatedAttributes*, EntryKind, std::string>;

    Entry(const SegmentView& view, EntryKind kind, std::string name);

    bool IsStale() const;

    Key key;
    // These prevent reuse of the addresses in `key`.
    std::weak_ptr<const Segment> segment;
    std::weak_ptr<const Bitmap> deleted;
    std::weak_ptr<const UpdatedAttributes> updated_attributes;

    // An entry has either a copy, or the fields of the filtered view that say what is live.
    std::shared_ptr<const Segment> copy;
    std::shared_ptr<const Bitmap> excluded;
    std::shared_ptr<const std::vector<uint32_t>> live_slots;
    std::atomic<size_t> query_count = 0;
    MemoryReservation reservation;
  };

  // What ApplyFilter() has decided for all segments.
  struct Plan {
    const Snapshot& snapshot;
    const std::string& filter_text;
    const Predicate& predicate;
    FilterUsage usage;
    bool indexes_copies;
    size_t min_query_count_to_copy;
    double max_copy_fraction;
  };

  StatusOr<SegmentView> FilterSegment(const SegmentView& view, const Plan& plan,
                                      const TaskContext& context);

  std::shared_ptr<Entry> Lookup(const Entry::Key& key);
  void Insert(const std::shared_ptr<Entry>& entry, size_t bytes);

  PageCache& page_cache_;
  const size_t budget_bytes_;
  Mutex mutex_;
  LruMap<Entry::Key, std::shared_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
  size_t inserts_since_sweep_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearwell
