// Chooses the edges of a proximity graph, for any metric.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <span>
#include <vector>

#include "core/runtime/task_context.h"

namespace nearwell {

// The number of edges from each node.
inline constexpr size_t kDegree = 32;

struct Edge {
  float squared_distance;
  uint32_t target;

  auto operator<=>(const Edge&) const = default;
};

using EdgeLists = std::vector<std::vector<Edge>>;  // Indexed by node.

// Replaces `table` with the squared distance from each node of `rows` to each of `columns`, in
// row-major order. A row may be followed by padding. It is called from several threads.
using DistanceTable = absl::FunctionRef<Status(
    std::span<const uint32_t> rows, std::span<const uint32_t> columns, std::vector<float>& table)>;

// Trades the time of a build for the quality of its edges.
struct BuildEffort {
  // The number of partitions that a node joins in each round of division.
  std::array<size_t, 3> fanouts;
  size_t max_candidate_count;
};

// Returns edges from each of `node_count` nodes to most of its nearest, and from those to it.
StatusOr<EdgeLists> FindCandidateEdges(uint32_t node_count, BuildEffort effort,
                                       DistanceTable compute_distances, const TaskContext& task);

// Reduces each list of `edges` to kDegree that lead in different directions. A shorter list is
// filled with edges from its node to itself.
Status PruneEdges(EdgeLists& edges, DistanceTable compute_distances, const TaskContext& task);

}  // namespace nearwell
