#include "tests/support/brute_graph.h"

#include <algorithm>

namespace nearwell {

BruteForceGraph::BruteForceGraph(const Space& space,
                                 const std::map<std::string, std::string>& items)
    : unrelated_distance_(space.disjoint_distance()) {
  std::map<ContentHash, size_t> object_indexes;
  std::vector<std::string> objects;
  for (const auto& [id, object] : items) {
    if (space.IsBlank(object)) {
      blank_groups_.insert({id});
      continue;
    }
    const auto [entry, is_new] =
        object_indexes.try_emplace(space.HashContent(object), objects.size());
    if (is_new) objects.push_back(object);
    duplicate_ids_.resize(objects.size());
    duplicate_ids_[entry->second].insert(id);
  }
  for (const std::string& a : objects) {
    std::vector<double>& row = distances_.emplace_back();
    for (const std::string& b : objects) row.push_back(space.Distance(a, b));
  }
}

std::vector<std::vector<bool>> BruteForceGraph::BuildAdjacencyMatrix(Graph graph) const {
  std::vector<std::vector<bool>> matrix;
  for (const std::vector<double>& row : distances_) {
    std::vector<double> sorted = row;
    std::ranges::sort(sorted);
    double exclusive_bound = kInfinity;
    if (graph.mutual()) exclusive_bound = unrelated_distance_;
    if (graph.k < sorted.size() - 1)
      exclusive_bound = std::min(exclusive_bound, sorted[graph.k + 1]);
    std::vector<bool>& adjacent = matrix.emplace_back();
    for (const double distance : row)
      adjacent.push_back(distance < exclusive_bound && distance <= graph.radius);
  }
  return matrix;
}

Groups BruteForceGraph::FindComponents(Graph graph) const {
  const std::vector<std::vector<bool>> adjacent = BuildAdjacencyMatrix(graph);
  Groups groups = blank_groups_;
  std::vector<bool> visited(adjacent.size());
  for (size_t seed = 0; seed < adjacent.size(); ++seed) {
    if (visited[seed]) continue;
    visited[seed] = true;
    Group group;
    for (std::vector<size_t> stack = {seed}; !stack.empty();) {
      const size_t a = stack.back();
      stack.pop_back();
      group.insert(duplicate_ids_[a].begin(), duplicate_ids_[a].end());
      for (size_t b = 0; b < adjacent.size(); ++b) {
        if (visited[b] || !adjacent[a][b] || !adjacent[b][a]) continue;
        visited[b] = true;
        stack.push_back(b);
      }
    }
    groups.insert(group);
  }
  return groups;
}

double BruteForceGraph::ChooseRadius(size_t neighbor_count) const {
  std::vector<double> sorted_distances;
  for (const std::vector<double>& row : distances_) sorted_distances.append_range(row);
  std::ranges::sort(sorted_distances);
  return sorted_distances[std::min(sorted_distances.size() - 1,
                                   distances_.size() * (neighbor_count + 1))];
}

}  // namespace nearwell
