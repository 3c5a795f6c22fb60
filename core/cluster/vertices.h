#pragma once

#include <vector>

#include "core/cluster/item_ordinal_map.h"
#include "core/runtime/task_context.h"

namespace nearwell {

// The distinct objects of an ItemOrdinalMap. One item represents each set of duplicates.
struct Vertices {
  ItemOrdinalMap item_map;  // The input, with the other duplicates and the blank items deleted.
  // The vertices sorted by content hash: a pseudorandom order that depends only on the objects.
  std::vector<Node> by_content_hash;
  // Each blank item is an isolated vertex, and is not in `by_content_hash`.
  std::vector<Node> blanks;
  // Both vectors are indexed by node.
  std::vector<Node> node_to_vertex;
  std::vector<uint32_t> item_counts;  // The number of items that a vertex represents.

  static StatusOr<Vertices> Create(const ItemOrdinalMap& item_map, const TaskContext& task);
};

}  // namespace nearwell
