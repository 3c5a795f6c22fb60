#pragma once

#include <string_view>
#include <vector>

#include "base/memory_pool.h"
#include "core/cluster/graph.h"

namespace nearwell {

struct Component {
  std::vector<Node> members;
  bool contains_query = false;  // Whether a member is a duplicate of the query object.
};

// Returns the component of `object` in the graph over `item_map` and `object`. It runs searches
// only for the members and, in a mutual graph, for their neighbours.
StatusOr<Component> FindComponent(std::string_view object, const ItemOrdinalMap& item_map,
                                  Graph graph, MemoryReservation& memory, const TaskContext& task);

}  // namespace nearwell
