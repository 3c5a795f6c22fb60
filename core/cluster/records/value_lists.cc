#include "core/cluster/records/value_lists.h"

#include <cmath>

namespace nearwell {

StatusOr<ValueLists> ValueLists::Create(const RecordIndex& index, const RecordQueries& queries,
                                        std::span<const uint32_t> positions, size_t clause,
                                        double frontier, BulkSearch& search,
                                        MemoryReservation& memory) {
  const Clause& settings = index.clauses()[clause];
  const FieldValues& field = index.fields[clause];
  const DistinctValues& values = queries.fields[clause];
  ValueLists lists;
  lists.frontier_ = settings.weight * frontier;
  List empty_list = {{lists.frontier_, lists.frontier_, 0}, {}};
  const auto add_entry = [&](ValueId id, double distance, List& list) {
    list.entries.push_back({settings.weight * distance, id});
    list.bounds.nearest = std::min(list.bounds.nearest, settings.weight * distance);
    list.bounds.row_count += static_cast<double>(field.rows[id].size());
  };
  if (settings.missing_distance < frontier && !field.rows[kMissingValue].empty())
    add_entry(kMissingValue, settings.missing_distance, empty_list);

  // In the order of their nodes, similar queries are adjacent.
  std::vector<std::pair<Node, ValueId>> searched;
  for (const uint32_t position : positions) {
    const ValueId id = values.ids[position];
    if (lists.lists_.try_emplace(id, empty_list).second && id != kMissingValue)
      searched.emplace_back(values.first_nodes[id], id);
  }
  if (frontier == (settings.can_be_negative ? -kInfinity : 0)) return lists;
  std::ranges::sort(searched);
  const std::vector<Node> nodes(std::from_range, std::views::keys(searched));
  const bool counts_edits = field.items.space().max_denominator() == 1;
  const SearchParams params = {.radius = counts_edits || frontier == kInfinity
                                             ? frontier - 1
                                             : std::nextafter(frontier, -kInfinity)};
  size_t bytes = memory.bytes();
  RETURN_IF_ERROR(search.SearchItems(queries.SelectClause(clause), nodes, field.items.snapshot(),
                                     params, [&](size_t i, std::span<const Hit> hits) {
                                       List& list = lists.lists_.at(searched[i].second);
                                       list.entries.reserve(hits.size() + 1);
                                       for (const Hit& hit : hits)
                                         add_entry(field.GetId(hit.item), hit.distance, list);
                                       bytes +=
                                           2 * sizeof(List) + std::span(list.entries).size_bytes();
                                       return memory.GrowTo(RoundUp(bytes, size_t{1} << 16));
                                     }));
  return lists;
}

}  // namespace nearwell
