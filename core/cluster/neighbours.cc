#include "core/cluster/neighbours.h"

#include "core/cluster/records/record_search.h"

namespace nearwell {

Status FindNeighbours(const ItemOrdinalMap& items, std::span<const Node> queries,
                      const ItemOrdinalMap& targets, SearchParams params, const TaskContext& task,
                      NeighbourVisitor visit) {
  const auto visit_hits = [&](size_t query, std::span<const Hit> hits) {
    return visit(queries[query], hits);
  };
  if (items.comparison() == nullptr)
    return BulkSearch(task).SearchItems(items, queries, targets.snapshot(), params, visit_hits);
  return SearchRecords(items, queries, targets, params, /*finds_later_items=*/false, task,
                       visit_hits);
}

Status FindPairs(const ItemOrdinalMap& items, double radius, const TaskContext& task,
                 PairVisitor visit) {
  if (items.comparison() == nullptr) return BulkSearch(task).SearchPairs(items, radius, visit);
  const std::vector<Node> nodes = items.ListLiveNodes();
  return SearchRecords(items, nodes, items, {.radius = radius}, /*finds_later_items=*/true, task,
                       [&](size_t query, std::span<const Hit> hits) {
                         for (const Hit& hit : hits)
                           RETURN_IF_ERROR(visit(items.ToItemRef(nodes[query]), hit));
                         return OkStatus();
                       });
}

}  // namespace nearwell
