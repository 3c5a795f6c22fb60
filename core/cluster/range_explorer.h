#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "base/memory_pool.h"
#include "core/cluster/bulk_search.h"
#include "core/cluster/linkage.h"

namespace nearwell {

// Finds components of the range graph by breadth-first search, at a cost proportional to their
// size.
class RangeExplorer {
 public:
  // `item_map` must outlive the explorer.
  RangeExplorer(const ItemOrdinalMap& item_map, double radius, MemoryReservation& memory,
                const TaskContext& task);

  // Discovers every node that is connected to one of `seeds`.
  Status Explore(std::span<const Node> seeds);

  // Returns the discovered nodes, in discovery order.
  const std::vector<Node>& discovered() const { return discovered_; }
  // Returns the representative of the component of `node`. Later calls of Explore() do not change
  // it.
  Node FindRoot(Node node) { return discovered_[linkage_.FindRoot(positions_.at(node))]; }

 private:
  // Appends `node` to `discovered_` if it is new, and returns its position there.
  uint32_t DiscoverNode(Node node);

  const ItemOrdinalMap& item_map_;
  double radius_;
  MemoryReservation& memory_;
  const TaskContext& task_;
  BulkSearch search_;
  std::vector<Node> discovered_;
  absl::flat_hash_map<Node, uint32_t> positions_;
  // Maps a content hash to the position of the duplicate that was searched for.
  absl::flat_hash_map<ContentHash, uint32_t> searched_positions_;
  Linkage linkage_;  // Its nodes are positions in `discovered_`.
};

}  // namespace nearwell
