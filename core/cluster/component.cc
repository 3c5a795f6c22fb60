#include "core/cluster/component.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <algorithm>

#include "core/cluster/bulk_search.h"
#include "core/cluster/range_explorer.h"

namespace nearwell {
namespace {

// Represents a query object that is not stored.
constexpr Node kQueryNode = kNoNode;

// Traverses a mutual-kNN graph breadth first, without deduplicating items in advance. Duplicates
// tie and ties are sorted by id, so the same duplicate is first in every answer: it represents the
// vertex.
class MutualExplorer {
 public:
  // `query_object` is the object of kQueryNode, if that is in the graph.
  MutualExplorer(const ItemOrdinalMap& item_map, Graph graph,
                 std::optional<std::string_view> query_object, MemoryReservation& memory,
                 const TaskContext& task)
      : item_map_(item_map),
        graph_(graph),
        query_object_(query_object),
        memory_(memory),
        task_(task),
        search_(task.WithoutProgress()) {}

  StatusOr<std::vector<Node>> Explore(Node seed) {
    std::vector<Node> members;
    absl::flat_hash_set<Node> visited = {seed};
    RETURN_IF_ERROR(FetchNeighbors({seed}));
    for (std::vector<Node> bfs_frontier = {seed}; !bfs_frontier.empty();) {
      std::vector<Node> unfetched;
      for (const Node vertex : bfs_frontier) {
        const AdjacencyList& adjacency = adjacency_lists_.at(vertex);
        members.append_range(adjacency.duplicates);
        for (const Node neighbour : adjacency.neighbours) {
          if (adjacency_lists_.try_emplace(neighbour).second) unfetched.push_back(neighbour);
        }
      }
      const size_t max_degree = std::min<size_t>(graph_.k, item_map_.size());
      RETURN_IF_ERROR(
          memory_.GrowTo(adjacency_lists_.size() * (kBytesPerVertex + max_degree * sizeof(Node))));
      RETURN_IF_ERROR(FetchNeighbors(std::move(unfetched)));
      for (const Node vertex : std::exchange(bfs_frontier, {})) {
        for (const Node neighbour : adjacency_lists_.at(vertex).neighbours) {
          if (std::ranges::binary_search(adjacency_lists_.at(neighbour).neighbours, vertex) &&
              visited.insert(neighbour).second) {
            bfs_frontier.push_back(neighbour);
          }
        }
      }
      task_.ReportProgress(members.size(), 0);
    }
    return members;
  }

 private:
  static constexpr size_t kBytesPerVertex = 128;

  struct AdjacencyList {
    std::vector<Node> duplicates;  // Includes the vertex itself, if it is stored.
    std::vector<Node> neighbours;  // Sorted by node.
  };

  // Computes the adjacency lists of `vertices`. Retries with a larger k where duplicates fill an
  // answer.
  Status FetchNeighbors(std::vector<Node> vertices) {
    std::ranges::sort(vertices);
    for (SearchParams params = graph_.GetSearchParams(item_map_); !vertices.empty();
         params.k = static_cast<uint32_t>(std::min<size_t>(4 * size_t{params.k}, kUnlimited))) {
      const std::vector<Node> queries = std::exchange(vertices, {});
      const auto visit = [&](size_t i, std::span<const Hit> hits) {
        ASSIGN_OR_RETURN(const bool is_complete, BuildAdjacencyList(queries[i], hits, params));
        if (!is_complete) vertices.push_back(queries[i]);
        return OkStatus();
      };
      // kQueryNode can only be the seed, so it is always searched for alone.
      const Snapshot& snapshot = item_map_.snapshot();
      RETURN_IF_ERROR(queries.front() == kQueryNode
                          ? search_.SearchObjects({&*query_object_, 1}, snapshot, params, visit)
                          : search_.SearchItems(item_map_, queries, snapshot, params, visit));
    }
    return OkStatus();
  }

  // Builds the adjacency list of `vertex`. Returns false if `hits` is too short to determine it.
  StatusOr<bool> BuildAdjacencyList(Node vertex, std::span<const Hit> hits, SearchParams params) {
    AdjacencyList& adjacency = adjacency_lists_[vertex] = {};
    std::vector<Neighbour> others;
    absl::flat_hash_map<ContentHash, Node> representatives;
    for (size_t i = 0; i < hits.size(); ++i) {
      const Node node = item_map_.ToNode(hits[i].item);
      Node representative = node;
      if ((i > 0 && hits[i - 1].distance == hits[i].distance) ||
          (i + 1 < hits.size() && hits[i + 1].distance == hits[i].distance)) {
        ASSIGN_OR_RETURN(const ContentHash content_hash, item_map_.HashContent(node));
        representative = representatives.try_emplace(content_hash, node).first->second;
      }
      if (representative == vertex) {
        adjacency.duplicates.push_back(node);
      } else if (representative == node) {
        others.push_back({hits[i].distance, node});
      }
    }
    // The vertex's duplicates are complete only if the answer extends beyond distance 0.
    if (hits.size() == params.k && (others.size() <= graph_.k || hits.back().distance == 0)) {
      return false;
    }
    if (query_object_ && vertex != kQueryNode) {
      ASSIGN_OR_RETURN(const PinnedSlice object, item_map_.ReadObject(vertex));
      const double distance = item_map_.space().Distance(object.bytes(), *query_object_);
      if (distance <= params.radius) {
        others.insert(std::ranges::upper_bound(others, distance, {}, &Neighbour::distance),
                      {distance, kQueryNode});
      }
    }
    graph_.ForEachNeighbour(
        others, [&](Node node, uint32_t /*min_k*/) { adjacency.neighbours.push_back(node); });
    std::ranges::sort(adjacency.neighbours);
    adjacency.neighbours.shrink_to_fit();
    return true;
  }

  const ItemOrdinalMap& item_map_;
  Graph graph_;
  std::optional<std::string_view> query_object_;
  MemoryReservation& memory_;
  const TaskContext& task_;
  BulkSearch search_;
  absl::node_hash_map<Node, AdjacencyList> adjacency_lists_;
};

}  // namespace

StatusOr<Component> FindComponent(std::string_view object, const ItemOrdinalMap& item_map,
                                  Graph graph, MemoryReservation& memory, const TaskContext& task) {
  const ContentHash content_hash = item_map.space().HashContent(object);
  Node duplicate = kQueryNode;
  std::vector<Node> seeds;
  RETURN_IF_ERROR(
      BulkSearch(task.WithoutProgress())
          .SearchObjects({&object, 1}, item_map.snapshot(),
                         {.radius = graph.mutual() ? 0 : graph.radius},
                         [&](size_t /*query*/, std::span<const Hit> hits) {
                           for (const Hit& hit : hits) {
                             const Node node = seeds.emplace_back(item_map.ToNode(hit.item));
                             if (duplicate != kQueryNode || hit.distance > 0) continue;
                             ASSIGN_OR_RETURN(const ContentHash other, item_map.HashContent(node));
                             if (other == content_hash) duplicate = node;
                           }
                           return OkStatus();
                         }));
  const bool stored = duplicate != kQueryNode;
  if (!graph.mutual()) {
    RangeExplorer explorer(item_map, graph.radius, memory, task);
    RETURN_IF_ERROR(explorer.Explore(seeds));
    return Component{explorer.discovered(), stored};
  }
  MutualExplorer explorer(item_map, graph, stored ? std::nullopt : std::optional(object), memory,
                          task);
  ASSIGN_OR_RETURN(std::vector<Node> members, explorer.Explore(duplicate));
  return Component{std::move(members), stored};
}

}  // namespace nearwell
