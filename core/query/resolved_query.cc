#include "core/query/resolved_query.h"

#include "core/search/packed_fields.h"

namespace nearwell {
namespace {

Status CheckQueryObject(std::string_view object, uint32_t field, const Schema& schema,
                        const Snapshot& snapshot) {
  return WithField(
      GetFieldName(schema.fields[field].metric->kind),
      CheckObject(object, *snapshot.spaces[field], snapshot.dimensions[field]).status());
}

StatusOr<ObjectBytes> CopyFieldObject(const CollectionReader::ResolvedItem& item,
                                      std::string_view id, uint32_t field, const Schema& schema) {
  if (const FieldObject object = GetFieldObject(item.object, schema.has_named_fields(), field))
    return ObjectBytes::Own(std::string(*object));
  return Error(StatusCode::kFailedPrecondition, "the item {} lacks the field {}", Quote(id),
               Quote(schema.fields[field].config.name));
}

}  // namespace

StatusOr<ResolvedQuery> ResolvedQuery::FromObject(ObjectBytes object, uint32_t field,
                                                  const Schema& schema,
                                                  std::shared_ptr<const Snapshot> snapshot) {
  RETURN_IF_ERROR(CheckQueryObject(object.view(), field, schema, *snapshot));
  return ResolvedQuery{std::move(object), std::move(snapshot), std::nullopt, field};
}

StatusOr<ResolvedQuery> ResolvedQuery::FromClauses(std::vector<Clause> clauses,
                                                   const Schema& schema,
                                                   std::shared_ptr<const Snapshot> snapshot) {
  for (size_t i = 0; i < clauses.size(); ++i) {
    const Status status =
        CheckQueryObject(clauses[i].object.view(), clauses[i].field, schema, *snapshot);
    if (!status.ok()) return WithElement("clauses", i, status);
  }
  return ResolvedQuery{
      .object = {}, .snapshot = std::move(snapshot), .clauses = std::move(clauses)};
}

StatusOr<ResolvedQuery> ResolvedQuery::FromId(std::string_view id, uint32_t field,
                                              CollectionReader& collection) {
  ASSIGN_OR_RETURN(CollectionReader::ResolvedItem item, collection.Resolve(id));
  ASSIGN_OR_RETURN(ObjectBytes object, CopyFieldObject(item, id, field, collection.schema()));
  return ResolvedQuery{std::move(object), std::move(item.snapshot), item.sequence, field};
}

StatusOr<ResolvedQuery> ResolvedQuery::FromId(std::string_view id, std::vector<Clause> clauses,
                                              CollectionReader& collection) {
  const Schema& schema = collection.schema();
  ASSIGN_OR_RETURN(CollectionReader::ResolvedItem item, collection.Resolve(id));
  if (clauses.empty()) {
    for (uint32_t field = 0; field < schema.fields.size(); ++field)
      clauses.push_back(Clause::Create(schema, field));
  }
  std::erase_if(clauses, [&](const Clause& clause) {
    return !GetFieldObject(item.object, schema.has_named_fields(), clause.field);
  });
  if (std::ranges::all_of(clauses, [](const Clause& clause) { return clause.weight == 0; }))
    return Error(StatusCode::kFailedPrecondition, "the item {} lacks every field of the query",
                 Quote(id));
  for (Clause& clause : clauses) {
    ASSIGN_OR_RETURN(clause.object, CopyFieldObject(item, id, clause.field, schema));
  }
  return ResolvedQuery{{}, std::move(item.snapshot), item.sequence, 0, std::move(clauses)};
}

size_t ResolvedQuery::CountObjectBytes() const {
  size_t bytes = object.view().size();
  for (const Clause& clause : clauses) bytes += clause.object.view().size();
  return bytes;
}

Status ResolvedQuery::PrepareSpaces(const TaskContext& context) const {
  for (const Clause& clause : clauses)
    RETURN_IF_ERROR(snapshot->PrepareSpace(clause.field, context));
  return clauses.empty() ? snapshot->PrepareSpace(field, context) : OkStatus();
}

}  // namespace nearwell
