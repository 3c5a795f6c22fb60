#include "core/cluster/records/distinct_values.h"

#include <numeric>

namespace nearwell {
namespace {

StatusOr<DistinctValues> FindDistinctValues(const ItemOrdinalMap& items,
                                            std::span<const Node> nodes, uint32_t field,
                                            const TaskContext& task) {
  DistinctValues values;
  ValueDictionary dictionary;
  for (const Node node : nodes) {
    if (values.ids.size() % 4096 == 0) RETURN_IF_ERROR(task.Check());
    ASSIGN_OR_RETURN(const auto object, items.ReadNonBlankObject(node, field));
    values.ids.push_back(object ? dictionary.GetOrAdd(HashBytes(object->bytes())) : kMissingValue);
    if (!object || values.ids.back() < values.first_nodes.size()) continue;
    values.first_nodes.push_back(node);
    values.bytes += object->bytes().size();
  }
  return values;
}

}  // namespace

StatusOr<std::vector<DistinctValues>> DistinctValues::Create(const ItemOrdinalMap& items,
                                                             std::span<const Node> nodes,
                                                             const TaskContext& task) {
  const std::span<const Clause> clauses = items.comparison()->clauses;
  std::vector<DistinctValues> fields(clauses.size());
  RETURN_IF_ERROR(task.TryForEachSlice(clauses.size(), 1, [&](size_t i, size_t /*end*/) -> Status {
    ASSIGN_OR_RETURN(fields[i], FindDistinctValues(items, nodes, clauses[i].field, task));
    return OkStatus();
  }));
  return fields;
}

StatusOr<std::vector<ValueId>> AssignGroups(const ItemOrdinalMap& items,
                                            std::span<const Node> nodes, ValueDictionary& groups,
                                            const TaskContext& task) {
  std::vector<ValueId> ids;
  for (const Node node : nodes) {
    if (ids.size() % 4096 == 0) RETURN_IF_ERROR(task.Check());
    ASSIGN_OR_RETURN(const std::optional<ContentHash> hash, items.HashSameAttributes(node));
    ids.push_back(groups.GetOrAdd(hash.value_or(ContentHash())));
  }
  return ids;
}

ValuePostings::ValuePostings(std::span<const ValueId> ids, size_t id_count)
    : offsets_(id_count + 1), positions_(ids.size()) {
  for (const ValueId id : ids) ++offsets_[id];
  std::inclusive_scan(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (auto position = static_cast<uint32_t>(ids.size()); position > 0; --position)
    positions_[--offsets_[ids[position - 1]]] = position - 1;
}

}  // namespace nearwell
