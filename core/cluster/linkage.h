#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/spread_sort.h"
#include "core/cluster/item_ordinal_map.h"

namespace nearwell {

// The connected components of a graph at every height, where an edge exists at its own height and
// above. This is a union-find whose links have heights, so edges may be added in any order and are
// not stored.
class Linkage {
 public:
  static constexpr double kMaxHeight = std::numeric_limits<double>::max();

  struct Merge {
    double height;
    Node a;
    Node b;
  };

  explicit Linkage(size_t nodes = 0) : links_(nodes) {}

  Node AddNode() {
    links_.emplace_back();
    return static_cast<Node>(links_.size() - 1);
  }

  void AddEdge(Node a, Node b, double height) {
    while (height <= kMaxHeight) {
      a = FindRoot(a, height);
      b = FindRoot(b, height);
      if (a == b) return;
      if (HashNode(a) > HashNode(b)) std::swap(a, b);
      // The previous link of `a` is higher, and at that height `a` and `b` are connected, so it can
      // be reinserted from `b`.
      const Link displaced = std::exchange(links_[a], {height, b});
      a = displaced.parent;
      height = displaced.height;
    }
  }

  // Returns the representative of the component that contains `node` at `height`.
  Node FindRoot(Node node, double height = kMaxHeight) {
    while (links_[node].height <= height) {
      Link& link = links_[node];
      while (links_[link.parent].height <= link.height) link.parent = links_[link.parent].parent;
      node = link.parent;
    }
    return node;
  }

  // Returns the merges by ascending height. Each joins two components.
  std::vector<Merge> GetSortedMerges() const {
    std::vector<Merge> merges;
    for (Node node = 0; const Link& link : links_) {
      if (link.height <= kMaxHeight) merges.push_back({link.height, node, link.parent});
      ++node;
    }
    SpreadSort(std::span(merges), &Merge::height);
    return merges;
  }

 private:
  struct Link {
    double height = kInfinity;
    Node parent = 0;
  };

  // Links point to the node with the higher hash, which keeps path lengths logarithmic.
  static uint32_t HashNode(Node node) { return node * 0x9E3779B1U; }

  std::vector<Link> links_;
};

}  // namespace nearwell
