#pragma once

#include <vector>

#include "base/memory_pool.h"
#include "core/cluster/hierarchy.h"
#include "core/cluster/parameters.h"

namespace nearwell {

// The connected components of a graph. Neither they nor their numbering depend on the index, on ids
// or on insertion order.
struct Clustering {
  ClusterParameters parameters;
  Hierarchy hierarchy;
  std::vector<uint32_t> sizes;  // The component sizes, in descending order.
  // The members of all components, concatenated in the order of `sizes`.
  std::vector<Node> members;

  static StatusOr<Clustering> Create(const ItemOrdinalMap& item_map,
                                     const ClusterSettings& settings, MemoryReservation& memory,
                                     const TaskContext& task);

  // Discards the hierarchy, and every component but that of `node`.
  void KeepComponentOf(Node node);

  // Finds only the component that contains `object`. An object that is not stored gets the
  // component that it would join, and counts in `sizes` but is not in `members`. `sequence`
  // identifies the item that `object` came from, if any, because duplicate blank items are not
  // linked.
  static StatusOr<Clustering> CreateForObject(std::string_view object,
                                              std::optional<Sequence> sequence,
                                              const ItemOrdinalMap& item_map,
                                              const ClusterSettings& settings,
                                              MemoryReservation& memory, const TaskContext& task);
};

}  // namespace nearwell
