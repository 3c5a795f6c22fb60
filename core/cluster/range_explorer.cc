#include "core/cluster/range_explorer.h"

#include <algorithm>

namespace nearwell {

RangeExplorer::RangeExplorer(const ItemOrdinalMap& item_map, double radius,
                             MemoryReservation& memory, const TaskContext& task)
    : item_map_(item_map),
      radius_(radius),
      memory_(memory),
      task_(task),
      search_(task.WithoutProgress()) {}

Status RangeExplorer::Explore(std::span<const Node> seeds) {
  constexpr size_t kBytesPerItem = 96;
  auto explored_count = static_cast<uint32_t>(discovered_.size());
  for (const Node seed : seeds) DiscoverNode(seed);
  for (std::vector<Node> bfs_frontier; explored_count < discovered_.size(); bfs_frontier.clear()) {
    for (; explored_count < discovered_.size(); ++explored_count) {
      ASSIGN_OR_RETURN(const ContentHash content_hash,
                       item_map_.HashContent(discovered_[explored_count]));
      const auto [duplicate, is_new] =
          searched_positions_.try_emplace(content_hash, explored_count);
      if (is_new) bfs_frontier.push_back(discovered_[explored_count]);
      linkage_.AddEdge(explored_count, duplicate->second, 0);
    }
    std::ranges::sort(bfs_frontier);
    RETURN_IF_ERROR(
        search_.SearchItems(item_map_, bfs_frontier, item_map_.snapshot(), {.radius = radius_},
                            [&](size_t i, std::span<const Hit> hits) {
                              const uint32_t from = DiscoverNode(bfs_frontier[i]);
                              for (const Hit& hit : hits) {
                                linkage_.AddEdge(from, DiscoverNode(item_map_.ToNode(hit.item)), 0);
                              }
                              task_.ReportProgress(discovered_.size(), 0);
                              return memory_.GrowTo(discovered_.size() * kBytesPerItem);
                            }));
  }
  return OkStatus();
}

uint32_t RangeExplorer::DiscoverNode(Node node) {
  const auto [position, is_new] = positions_.try_emplace(node, discovered_.size());
  if (is_new) {
    discovered_.push_back(node);
    linkage_.AddNode();
  }
  return position->second;
}

}  // namespace nearwell
