// No search runs during the build. The nodes are divided into small overlapping partitions around
// random leaders, and all pairs within each are compared, which for vectors is a matrix product.
#include "core/index/graph/edges.h"

#include <algorithm>
#include <cfloat>
#include <ranges>

#include "base/mutex.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

// The intended size of the partitions that each round of division makes.
constexpr std::array<size_t, 3> kMeanSizes = {1600, 256, 256};
constexpr size_t kMaxLeafSize = 640;
constexpr size_t kMaxLeaderCount = 1024;
// The edges from each node of a leaf, after each number of rounds. More rounds make more leaves.
constexpr std::array<size_t, 4> kLeafDegrees = {kDegree, 8, 3, 3};

// Adds `edge` to the ascending `edges`, which keeps at most `capacity`.
void InsertEdge(Edge edge, size_t capacity, std::vector<Edge>& edges) {
  if (edges.size() == capacity) {
    if (edges.back() <= edge) return;
    edges.pop_back();
  }
  edges.insert(std::ranges::upper_bound(edges, edge), edge);
}

// Replaces `nearest` with edges to the `count` columns that have the least `distances`.
void SelectNearest(std::span<const float> distances, size_t count, std::vector<Edge>& nearest) {
  nearest.clear();
  float limit = FLT_MAX;
  for (uint32_t column = 0; column < distances.size(); ++column) {
    if (distances[column] >= limit) [[likely]]
      continue;
    InsertEdge({distances[column], column}, count, nearest);
    if (nearest.size() == count) limit = nearest.back().squared_distance;
  }
}

class CandidateFinder {
 public:
  CandidateFinder(uint32_t node_count, BuildEffort effort, DistanceTable compute_distances)
      : edges_(node_count), effort_(effort), compute_distances_(compute_distances) {}

  StatusOr<EdgeLists> Run(const TaskContext& task) && {
    RETURN_IF_ERROR(Divide(MakeIndexRange(edges_.size()), 0, task));
    return std::move(edges_);
  }

 private:
  Status Divide(std::span<const uint32_t> nodes, size_t depth, const TaskContext& task) {
    if (nodes.size() <= kMaxLeafSize) return ConnectLeaf(nodes, kLeafDegrees[depth]);
    if (depth == kMeanSizes.size()) return ConnectInseparable(nodes, task);
    ASSIGN_OR_RETURN(const auto partitions, AssignToLeaders(nodes, depth, task));
    const TaskContext serial_task = {nullptr, task.cancelled, {}, {}};
    return task.TryForEachSlice(partitions.size(), 1, [&](size_t index, size_t /*end*/) {
      return partitions[index].size() == nodes.size()
                 ? ConnectInseparable(partitions[index], serial_task)
                 : Divide(partitions[index], depth + 1, serial_task);
    });
  }

  // Leaders cannot separate duplicates, so those are cut into leaves anywhere.
  Status ConnectInseparable(std::span<const uint32_t> nodes, const TaskContext& task) {
    for (const auto leaf : nodes | std::views::chunk(2 * kDegree)) {
      RETURN_IF_ERROR(task.Check());
      RETURN_IF_ERROR(ConnectLeaf(leaf, kLeafDegrees.back()));
    }
    return OkStatus();
  }

  StatusOr<std::vector<std::vector<uint32_t>>> AssignToLeaders(std::span<const uint32_t> nodes,
                                                               size_t depth,
                                                               const TaskContext& task) const {
    const size_t fanout = effort_.fanouts[depth];
    const size_t leader_count =
        std::clamp(nodes.size() * fanout / kMeanSizes[depth], 2 * fanout, kMaxLeaderCount);
    std::vector<uint32_t> leaders = SampleIndices(nodes.size(), leader_count, nodes.front());
    for (uint32_t& leader : leaders) leader = nodes[leader];
    constexpr uint32_t kNoLeader = UINT32_MAX;
    std::vector<uint32_t> assignments(nodes.size() * fanout, kNoLeader);
    RETURN_IF_ERROR(task.TryForEachSlice(nodes.size(), 512, [&](size_t begin, size_t end) {
      std::vector<float> table;
      RETURN_IF_ERROR(compute_distances_(nodes.subspan(begin, end - begin), leaders, table));
      const size_t stride = table.size() / (end - begin);
      std::vector<Edge> nearest;
      for (size_t i = begin; i < end; ++i) {
        SelectNearest({&table[(i - begin) * stride], leaders.size()}, fanout, nearest);
        std::ranges::transform(nearest, &assignments[i * fanout], &Edge::target);
      }
      return OkStatus();
    }));
    std::vector<std::vector<uint32_t>> partitions(leaders.size());
    for (size_t i = 0; i < assignments.size(); ++i) {
      if (assignments[i] != kNoLeader) partitions[assignments[i]].push_back(nodes[i / fanout]);
    }
    return partitions;
  }

  // Adds edges in both directions between each of `nodes` and its `degree` nearest among them.
  Status ConnectLeaf(std::span<const uint32_t> nodes, size_t degree) {
    if (nodes.empty()) return OkStatus();
    std::vector<float> table;
    RETURN_IF_ERROR(compute_distances_(nodes, nodes, table));
    const size_t stride = table.size() / nodes.size();
    std::vector<Edge> nearest;
    for (size_t row = 0; row < nodes.size(); ++row) {
      table[row * stride + row] = FLT_MAX;
      SelectNearest({&table[row * stride], nodes.size()}, degree, nearest);
      for (const auto [squared_distance, column] : nearest) {
        AddCandidate(nodes[row], {squared_distance, nodes[column]});
        AddCandidate(nodes[column], {squared_distance, nodes[row]});
      }
    }
    return OkStatus();
  }

  // A pair has the same distance in every leaf, so the result does not depend on their order.
  void AddCandidate(uint32_t node, Edge edge) {
    const MutexLock lock(mutexes_[node % mutexes_.size()]);
    std::vector<Edge>& edges = edges_[node];
    edges.reserve(effort_.max_candidate_count);
    if (!std::ranges::contains(edges, edge.target, &Edge::target))
      InsertEdge(edge, effort_.max_candidate_count, edges);
  }

  EdgeLists edges_;
  BuildEffort effort_;
  DistanceTable compute_distances_;
  std::array<Mutex, 256> mutexes_;  // Each guards the lists of the nodes that are congruent to it.
};

// An edge is occluded in proportion to how much nearer its target is to that of a chosen edge than
// to `node`. The next choice is the shortest edge that is not occluded, or else the least occluded.
Status PruneNode(uint32_t node, std::vector<Edge>& edges, DistanceTable compute_distances,
                 std::vector<float>& table) {
  std::vector<uint32_t> nodes(std::from_range, edges | std::views::transform(&Edge::target));
  nodes.push_back(node);
  RETURN_IF_ERROR(compute_distances(nodes, nodes, table));
  const size_t stride = table.size() / nodes.size();
  const float* const lengths = &table[edges.size() * stride];
  std::vector<uint32_t> remaining = MakeIndexRange(edges.size());
  std::ranges::stable_sort(remaining, {}, [&](uint32_t i) { return lengths[i]; });
  std::vector<float> occlusions(edges.size(), 1);
  std::vector<Edge> chosen(kDegree, {0, node});
  for (Edge& edge : chosen | std::views::take(edges.size())) {
    const auto best =
        std::ranges::min_element(remaining, {}, [&](uint32_t i) { return occlusions[i]; });
    edge = {lengths[*best], nodes[*best]};
    const float* const distances = &table[*best * stride];
    for (size_t i = 0; i < occlusions.size(); ++i)
      occlusions[i] = std::max(occlusions[i], (lengths[i] + FLT_MIN) / (distances[i] + FLT_MIN));
    remaining.erase(best);
  }
  edges = std::move(chosen);
  return OkStatus();
}

}  // namespace

StatusOr<EdgeLists> FindCandidateEdges(uint32_t node_count, BuildEffort effort,
                                       DistanceTable compute_distances, const TaskContext& task) {
  return CandidateFinder(node_count, effort, compute_distances).Run(task);
}

Status PruneEdges(EdgeLists& edges, DistanceTable compute_distances, const TaskContext& task) {
  return task.TryForEachSlice(edges.size(), 32, [&](size_t begin, size_t end) {
    std::vector<float> table;
    for (auto node = static_cast<uint32_t>(begin); node < end; ++node)
      RETURN_IF_ERROR(PruneNode(node, edges[node], compute_distances, table));
    return OkStatus();
  });
}

}  // namespace nearwell
