#include "core/cluster/vertices.h"

#include <algorithm>

namespace nearwell {

StatusOr<Vertices> Vertices::Create(const ItemOrdinalMap& item_map, const TaskContext& task) {
  RETURN_IF_ERROR(task.BeginStage("grouping copies"));
  ASSIGN_OR_RETURN(const std::vector<Node> blanks, item_map.FindBlanks(task));
  const ItemOrdinalMap non_blank = item_map.ExcludeNodes(blanks);
  const std::vector<Node> nodes = non_blank.ListLiveNodes();
  std::vector<std::pair<ContentHash, Node>> content_hashes(nodes.size());
  RETURN_IF_ERROR(task.TryForEachSlice(nodes.size(), 256, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      ASSIGN_OR_RETURN(content_hashes[i].first, item_map.HashContent(nodes[i]));
      content_hashes[i].second = nodes[i];
    }
    return OkStatus();
  }));
  std::ranges::sort(content_hashes);

  Vertices vertices{item_map,
                    {},
                    blanks,
                    std::vector<Node>(item_map.size()),
                    std::vector<uint32_t>(item_map.size())};
  std::vector<Node> duplicates;
  for (size_t i = 0; i < content_hashes.size(); ++i) {
    const auto& [content_hash, node] = content_hashes[i];
    (i > 0 && content_hash == content_hashes[i - 1].first ? duplicates : vertices.by_content_hash)
        .push_back(node);
    vertices.node_to_vertex[node] = vertices.by_content_hash.back();
    ++vertices.item_counts[vertices.by_content_hash.back()];
  }
  for (const Node blank : blanks) {
    vertices.node_to_vertex[blank] = blank;
    vertices.item_counts[blank] = 1;
  }
  vertices.item_map = non_blank.ExcludeNodes(duplicates);
  return vertices;
}

}  // namespace nearwell
