#pragma once

// Reference implementation of clustering, computed from the full distance matrix.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/cluster/graph.h"

namespace nearwell {

using Group = std::set<std::string>;  // The item ids of one component.
using Groups = std::set<Group>;

class BruteForceGraph {
 public:
  BruteForceGraph(const Space& space, const std::map<std::string, std::string>& items);

  Groups FindComponents(Graph graph) const;
  // Returns a pairwise distance within which an item has about `neighbor_count` other items.
  double ChooseRadius(size_t neighbor_count) const;

 private:
  std::vector<std::vector<bool>> BuildAdjacencyMatrix(Graph graph) const;

  double unrelated_distance_;
  Groups blank_groups_;               // Each blank item is its own component.
  std::vector<Group> duplicate_ids_;  // Item ids, indexed by distinct object like `distances_`.
  std::vector<std::vector<double>> distances_;
};

}  // namespace nearwell
