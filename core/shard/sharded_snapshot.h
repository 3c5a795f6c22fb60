#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/search/segment.h"

namespace nearwell {

// A snapshot of some or all shards of a collection, which knows the segments of each.
struct ShardedSnapshot {
  struct SegmentRange {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  Snapshot snapshot;
  std::vector<SegmentRange> segment_ranges;  // Indexed by shard, and empty for one that is absent.

  // Creates a partial snapshot with no shards.
  ShardedSnapshot(Spaces spaces, Dimensions dimensions, uint32_t shard_count);

  uint32_t shard_count() const { return static_cast<uint32_t>(segment_ranges.size()); }
  // Adds `shard`, which must be absent. The snapshot is partial until it has every shard.
  void AddShard(uint32_t shard, std::span<const SegmentView> segments);

  // Returns the live item with each of `ids`, or nullopt if there is none or its shard is absent.
  StatusOr<std::vector<std::optional<ItemRef>>> FindByIds(
      std::span<const std::string_view> ids) const;

 private:
  uint32_t added_count_ = 0;
};

}  // namespace nearwell
