#include "core/shard/sharded_snapshot.h"

#include <map>

#include "core/search/id_lookup.h"
#include "core/shard/log_section.h"

namespace nearwell {

ShardedSnapshot::ShardedSnapshot(Spaces spaces, Dimensions dimensions, uint32_t shard_count)
    : snapshot{.spaces = std::move(spaces),
               .dimensions = std::move(dimensions),
               .is_sharded = true,
               .is_partial = true},
      segment_ranges(shard_count) {}

void ShardedSnapshot::AddShard(uint32_t shard, std::span<const SegmentView> segments) {
  const auto begin = static_cast<uint32_t>(snapshot.segments.size());
  snapshot.segments.append_range(segments);
  segment_ranges[shard] = {begin, static_cast<uint32_t>(snapshot.segments.size())};
  snapshot.is_partial = ++added_count_ < shard_count();
}

StatusOr<std::vector<std::optional<ItemRef>>> ShardedSnapshot::FindByIds(
    std::span<const std::string_view> ids) const {
  std::vector<std::optional<ItemRef>> items(ids.size());
  if (snapshot.segments.empty()) return items;
  std::map<uint32_t, std::vector<uint32_t>> indices_by_shard;
  for (uint32_t i = 0; i < ids.size(); ++i)
    indices_by_shard[GetShardIndex(ids[i], shard_count())].push_back(i);
  for (const auto& [shard, indices] : indices_by_shard) {
    const auto [begin, end] = segment_ranges[shard];
    ASSIGN_OR_RETURN(const auto found,
                     nearwell::FindByIds(std::span(snapshot.segments).subspan(begin, end - begin),
                                         Select(ids, indices)));
    for (size_t i = 0; i < indices.size(); ++i) {
      if (const std::optional<ItemRef>& item = found[i])
        items[indices[i]] = ItemRef{begin + item->segment, item->slot};
    }
  }
  return items;
}

}  // namespace nearwell
