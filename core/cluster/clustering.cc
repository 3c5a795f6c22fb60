#include "core/cluster/clustering.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/spread_sort.h"
#include "core/cluster/component.h"
#include "core/cluster/neighbours.h"

namespace nearwell {
namespace {

// The peak memory per node of the arrays that are indexed by node.
constexpr size_t kBytesPerNode = 80;

Status LinkWithinRadius(const ItemOrdinalMap& item_map, double radius, const TaskContext& task,
                        Linkage& linkage) {
  return FindPairs(item_map, radius, task, [&](ItemRef first, const Hit& second) {
    linkage.AddEdge(item_map.ToNode(first), item_map.ToNode(second.item), second.distance);
    return OkStatus();
  });
}

// A directed edge to a later vertex. It becomes a graph edge if the reverse edge exists too.
struct HalfEdge {
  Node to;
  uint32_t min_k;
};

// Adds the mutual-kNN edges to `linkage`. Vertices are visited in ascending order. Each records
// half-edges to its later neighbours, and matches those that its earlier neighbours recorded.
Status LinkMutualNeighbours(const ItemOrdinalMap& item_map, Graph graph, const TaskContext& task,
                            Linkage& linkage) {
  // Each vertex's half-edges are sorted by target, and end with a kNoNode sentinel.
  std::deque<HalfEdge> half_edges;
  std::vector<size_t> next_half_edge(item_map.size());
  std::vector<Neighbour> others;
  std::vector<HalfEdge> outgoing;
  const auto visit = [&](Node node, std::span<const Hit> hits) {
    others.clear();
    for (const Hit& hit : hits) {
      const Node other = item_map.ToNode(hit.item);
      if (other != node) others.push_back({hit.distance, other});
    }
    outgoing.assign(1, {kNoNode, 0});
    graph.ForEachNeighbour(others, [&](Node other, uint32_t min_k) {
      if (other > node) return outgoing.push_back({other, min_k});
      size_t& next = next_half_edge[other];
      while (half_edges[next].to < node) ++next;
      if (half_edges[next].to != node) return;
      linkage.AddEdge(node, other, std::max(min_k, half_edges[next].min_k));
    });
    std::ranges::sort(outgoing, {}, &HalfEdge::to);
    next_half_edge[node] = half_edges.size();
    half_edges.append_range(outgoing);
    return OkStatus();
  };
  return FindNeighbours(item_map, item_map.ListLiveNodes(), item_map,
                        graph.GetSearchParams(item_map), task, visit);
}

// Sorts `nodes` by segment, then by id.
Status SortById(const ItemOrdinalMap& item_map, std::vector<Node>& nodes) {
  std::vector<uint64_t> keys;
  ColumnReader reader;
  IoCounters io;
  for (const Node node : nodes) {
    const ItemRef item = item_map.ToItemRef(node);
    ASSIGN_OR_RETURN(const uint32_t rank, item_map.snapshot().ReadIdRank(item, reader, io));
    keys.push_back(uint64_t{node - item.slot + rank} << 32 | node);
  }
  SpreadSort(std::span(keys));
  std::ranges::transform(keys, nodes.begin(), [](uint64_t key) { return static_cast<Node>(key); });
  return OkStatus();
}

// Fills `clustering.sizes` and `clustering.members`. Components of equal size are ordered by
// content hash.
Status ListComponents(const ItemOrdinalMap& item_map, const Vertices& vertices, Linkage& linkage,
                      Clustering& clustering) {
  std::vector<Node> roots;
  std::vector<uint32_t> counts(item_map.size());  // Indexed by root.
  for (const Node vertex : vertices.by_content_hash) {
    const Node root = linkage.FindRoot(vertex);
    if (counts[root] == 0) roots.push_back(root);
    counts[root] += vertices.item_counts[vertex];
  }
  std::map<std::pair<ContentHash, std::string>, Node> blanks_by_hash_and_id;
  IoCounters io;
  for (const Node blank : vertices.blanks) {
    ASSIGN_OR_RETURN(const ContentHash hash, item_map.HashContent(blank));
    ASSIGN_OR_RETURN(const PinnedSlice id,
                     item_map.snapshot().ReadId(item_map.ToItemRef(blank), io));
    blanks_by_hash_and_id[{hash, std::string(id.bytes())}] = blank;
  }
  for (const auto& [key, blank] : blanks_by_hash_and_id) counts[roots.emplace_back(blank)] = 1;
  std::ranges::stable_sort(roots, std::greater<>(), [&](Node root) { return counts[root]; });

  std::vector<uint32_t>& offsets = counts;  // The index in `members` of each root's next member.
  for (uint32_t offset = 0; const Node root : roots) {
    offset += clustering.sizes.emplace_back(std::exchange(offsets[root], offset));
  }
  std::vector<Node> nodes = item_map.ListLiveNodes();
  RETURN_IF_ERROR(SortById(item_map, nodes));
  clustering.members.resize(nodes.size());
  for (const Node node : nodes) {
    clustering.members[offsets[linkage.FindRoot(vertices.node_to_vertex[node])]++] = node;
  }
  return OkStatus();
}

}  // namespace

StatusOr<Clustering> Clustering::Create(const ItemOrdinalMap& item_map,
                                        const ClusterSettings& settings, MemoryReservation& memory,
                                        const TaskContext& task) {
  Clustering clustering;
  const size_t bytes = kBytesPerNode * item_map.size();
  RETURN_IF_ERROR(memory.GrowTo(bytes));
  ASSIGN_OR_RETURN(const Vertices vertices, Vertices::Create(item_map, task));
  ASSIGN_OR_RETURN(
      clustering.parameters,
      ClusterParameters::FromSettings(settings, item_map.snapshot().CountItems(), &vertices, task));
  const Graph graph = clustering.parameters.graph;

  RETURN_IF_ERROR(task.BeginStage("linking"));
  Linkage linkage(item_map.size());
  if (graph.mutual()) {
    // About half of a vertex's neighbours have a higher node.
    const size_t count = vertices.by_content_hash.size();
    const size_t half_edge_count = count * (std::min<size_t>(graph.k, count) / 2 + 1);
    RETURN_IF_ERROR(memory.GrowTo(bytes + half_edge_count * sizeof(HalfEdge)));
    RETURN_IF_ERROR(LinkMutualNeighbours(vertices.item_map, graph, task, linkage));
  } else {
    RETURN_IF_ERROR(LinkWithinRadius(vertices.item_map, graph.radius, task, linkage));
  }
  clustering.hierarchy =
      Hierarchy::Create(linkage, graph, vertices.item_counts, clustering.parameters.min_size);
  RETURN_IF_ERROR(ListComponents(item_map, vertices, linkage, clustering));
  return clustering;
}

void Clustering::KeepComponentOf(Node node) {
  std::span<const Node> remaining = members;
  for (const uint32_t size : sizes) {
    if (std::ranges::contains(remaining.first(size), node)) {
      remaining = remaining.first(size);
      break;
    }
    remaining = remaining.subspan(size);
  }
  members = std::vector(std::from_range, remaining);
  sizes = {static_cast<uint32_t>(members.size())};
  hierarchy = {};
}

StatusOr<Clustering> Clustering::CreateForObject(
    std::string_view object, std::optional<Sequence> sequence, const ItemOrdinalMap& item_map,
    const ClusterSettings& settings, MemoryReservation& memory, const TaskContext& task) {
  Clustering clustering;
  std::optional<Vertices> vertices;
  if (settings.automatic()) {
    RETURN_IF_ERROR(memory.GrowTo(kBytesPerNode * item_map.size()));
    ASSIGN_OR_RETURN(vertices, Vertices::Create(item_map, task));
  }
  ASSIGN_OR_RETURN(clustering.parameters,
                   ClusterParameters::FromSettings(settings, item_map.snapshot().CountItems(),
                                                   vertices ? &*vertices : nullptr, task));
  RETURN_IF_ERROR(task.BeginStage("exploring"));
  if (item_map.space().IsBlank(object)) {
    clustering.sizes = {1};
    if (!sequence) return clustering;
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item, item_map.snapshot().Find(*sequence));
    if (item && item_map.IsLive(item_map.ToNode(*item)))
      clustering.members = {item_map.ToNode(*item)};
    return clustering;
  }
  ASSIGN_OR_RETURN(const ItemOrdinalMap non_blank, item_map.ExcludeBlanks(task));
  ASSIGN_OR_RETURN(Component component,
                   FindComponent(object, non_blank, clustering.parameters.graph, memory, task));
  clustering.members = std::move(component.members);
  RETURN_IF_ERROR(SortById(item_map, clustering.members));
  clustering.sizes = {
      static_cast<uint32_t>(clustering.members.size() + (component.contains_query ? 0 : 1))};
  return clustering;
}

}  // namespace nearwell
