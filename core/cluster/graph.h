#pragma once

// Defines the neighbourhood graph over items. A cluster is a connected component.
//
// The vertices are distinct objects. Duplicates form one vertex, so that they neither displace each
// other's neighbours nor take quadratic time.

#include <algorithm>
#include <cmath>
#include <span>

#include "core/cluster/item_ordinal_map.h"
#include "core/search/query.h"

namespace nearwell {

struct Neighbour {
  double distance;
  Node node;
};

// Two vertices are adjacent if they are within `radius` and each is among the other's `k` nearest.
struct Graph {
  uint32_t k = kUnlimited;  // kUnlimited selects the range graph.
  double radius = kInfinity;

  bool mutual() const { return k != kUnlimited; }

  // Returns the parameters of the search for a vertex's neighbours. In a mutual graph it requests k
  // + 2 hits: the vertex itself, and one extra to detect a tie at the k-th.
  SearchParams GetSearchParams(const ItemOrdinalMap& items) const {
    if (!mutual()) return {.radius = radius};
    return {.k = k + 2,
            .radius = std::min(radius, std::nextafter(items.GetDisjointDistance(), 0.0))};
  }

  // Calls visit(node, min_k) for each neighbour, where min_k is the smallest k that makes it one.
  // `others` holds the nearest other vertices, sorted by distance. A group of ties that extends
  // past k is dropped entirely, so the result does not depend on ids.
  template <typename Visit>
  void ForEachNeighbour(std::span<const Neighbour> others, Visit visit) const {
    for (uint32_t begin = 0, end = 0; begin < others.size(); begin = end) {
      while (end < others.size() && others[end].distance == others[begin].distance) ++end;
      if (end > k) return;
      for (const Neighbour& other : others.subspan(begin, end - begin)) visit(other.node, end);
    }
  }
};

}  // namespace nearwell
