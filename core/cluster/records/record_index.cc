#include "core/cluster/records/record_index.h"

#include "core/collection/record_buffer.h"
#include "core/collection/segment_format.h"

namespace nearwell {
namespace {

// Copies the distinct objects into a segment of their own, in which each has its id as its
// sequence.
StatusOr<ItemOrdinalMap> CopyDistinctObjects(const ItemOrdinalMap& field_items,
                                             const DistinctValues& values, PageCache& cache,
                                             const TaskContext& task) {
  RecordBuffer buffer;
  for (ValueId id = 1; id < values.first_nodes.size(); ++id) {
    ASSIGN_OR_RETURN(const PinnedSlice object, field_items.ReadObject(values.first_nodes[id]));
    buffer.Add({id, {{}, object.bytes(), {}}});
  }
  const Snapshot& source = field_items.snapshot();
  const std::array fields = {FieldBuildOptions{&source.space(), nullptr}};
  ASSIGN_OR_RETURN(std::shared_ptr<const Segment> segment,
                   BuildSegment({buffer.records(),
                                 {0, values.first_nodes.size()},
                                 fields,
                                 /*has_named_fields=*/false,
                                 /*indexes_attributes=*/false},
                                PageWriter(cache), cache, task.WithoutProgress()));
  return ItemOrdinalMap(std::make_shared<const Snapshot>(Snapshot{
      {source.spaces[source.field]}, {source.dimension()}, {{std::move(segment), nullptr}}}));
}

StatusOr<FieldValues> IndexValues(const ItemOrdinalMap& field_items, std::span<const Node> nodes,
                                  const DistinctValues& values, ComputeResources& resources,
                                  const TaskContext& task) {
  const size_t id_count = values.first_nodes.size();
  FieldValues field = {field_items,
                       {},
                       std::vector<ItemRef>(id_count),
                       {values.ids, id_count},
                       static_cast<double>(values.bytes) / static_cast<double>(id_count)};
  // A copy is worth its build only if it is much smaller than the field.
  if (id_count > 1 && 2 * id_count <= field_items.size() &&
      values.bytes <= resources.memory.small_build_bytes()) {
    ASSIGN_OR_RETURN(field.items, CopyDistinctObjects(field_items, values, resources.cache, task));
    for (uint32_t slot = 0; slot < field.items.size(); ++slot) {
      ASSIGN_OR_RETURN(const Sequence id, field.items.snapshot().GetSegment({}).ReadSequence(slot));
      field.ids.push_back(static_cast<ValueId>(id));
      field.refs[id] = {0, slot};
    }
    return field;
  }
  field.ids.resize(field_items.size());
  std::vector<Node> excluded_nodes;
  for (const auto [node, id] : std::views::zip(nodes, values.ids)) {
    field.ids[node] = id;
    if (values.first_nodes[id] == node) {
      field.refs[id] = field_items.ToItemRef(node);
    } else {
      excluded_nodes.push_back(node);
    }
  }
  field.items = field_items.ExcludeNodes(excluded_nodes);
  return field;
}

}  // namespace

StatusOr<RecordIndex> RecordIndex::Create(const ItemOrdinalMap& items,
                                          ValueDictionary& group_dictionary,
                                          const TaskContext& task) {
  const RecordComparison& comparison = *items.comparison();
  const size_t width = comparison.clauses.size();
  std::vector<Node> nodes = items.ListLiveNodes();
  std::vector<FieldValues> fields;
  std::vector<ValueId> value_ids(nodes.size() * width);
  ASSIGN_OR_RETURN(const auto clause_values, DistinctValues::Create(items, nodes, task));
  for (const auto& [clause, values] : std::views::zip(comparison.clauses, clause_values)) {
    for (size_t row = 0; row < nodes.size(); ++row)
      value_ids[row * width + fields.size()] = values.ids[row];
    ASSIGN_OR_RETURN(FieldValues field, IndexValues(items.SelectField(clause.field), nodes, values,
                                                    comparison.resources, task));
    if (const Space& space = field.items.space();
        !comparison.includes_unrelated && space.default_radius() < kInfinity)
      field.unrelated_term = clause.weight * space.disjoint_distance();
    fields.push_back(std::move(field));
  }
  ASSIGN_OR_RETURN(std::vector<ValueId> groups, AssignGroups(items, nodes, group_dictionary, task));
  ValuePostings group_rows(groups, group_dictionary.size());
  return RecordIndex{items,
                     std::move(nodes),
                     std::move(fields),
                     std::move(value_ids),
                     std::move(groups),
                     std::move(group_rows)};
}

StatusOr<RecordQueries> RecordQueries::Create(const ItemOrdinalMap& items,
                                              std::span<const Node> nodes, const RecordIndex& index,
                                              ValueDictionary& group_dictionary,
                                              const TaskContext& task) {
  RecordQueries queries = {items, nodes, {}, {}, &items.snapshot() == &index.items.snapshot()};
  ASSIGN_OR_RETURN(queries.fields, DistinctValues::Create(items, nodes, task));
  ASSIGN_OR_RETURN(queries.groups, AssignGroups(items, nodes, group_dictionary, task));
  return queries;
}

FieldMask RecordQueries::GetPresentClauses(uint32_t query) const {
  FieldMask clauses = kNoFields;
  for (size_t clause = 0; clause < fields.size(); ++clause)
    clauses |= fields[clause].ids[query] == kMissingValue ? 0 : FieldMask{1} << clause;
  return clauses;
}

}  // namespace nearwell
