#include "server/handlers/compared_fields.h"

#include "server/handlers/items.h"
#include "server/queries.h"

namespace nearwell {

StatusOr<std::vector<Clause>> ComparedFields::ResolveClauses(
    const std::string& field, const google::protobuf::RepeatedPtrField<v1::Clause>& clauses,
    const Schema& schema) {
  std::vector<Clause> compared;
  if (!clauses.empty()) {
    if (!field.empty())
      return InvalidArgument("field and clauses are both set; expected one of them");
    ASSIGN_OR_RETURN(compared, ToClauses(clauses, schema, /*has_objects=*/false));
  } else if (!field.empty()) {
    ASSIGN_OR_RETURN(const uint32_t index, schema.FindField(field));
    compared.push_back(Clause::Create(schema, index));
  } else {
    for (uint32_t index = 0; index < schema.fields.size(); ++index)
      compared.push_back(Clause::Create(schema, index));
  }
  return compared;
}

StatusOr<ComparedFields> ComparedFields::MapTo(const CollectionView& other) const {
  const bool maps_names = other.schema().has_named_fields() || clauses_.size() > 1;
  ComparedFields mapped(other, clauses_, *same_, includes_unrelated_);
  for (Clause& clause : mapped.clauses_) {
    const StatusOr<uint32_t> field =
        other.schema().FindField(maps_names ? GetSchema(clause).config.name : "");
    if (!field.ok()) return AddContext("in " + Quote(other.config()->name), field.status());
    clause.field = *field;
  }
  return mapped;
}

StatusOr<ItemOrdinalMap> ComparedFields::SelectItems(std::shared_ptr<const Snapshot> snapshot,
                                                     const std::string& filter,
                                                     std::string_view filter_field,
                                                     size_t query_count, Warnings& warnings,
                                                     const TaskContext& task) const {
  auto comparison = std::make_shared<RecordComparison>(
      RecordComparison{{}, {}, includes_unrelated_, collection_->resources()});
  ASSIGN_OR_RETURN(comparison->same, ResolveSame(*snapshot, warnings, task));
  for (const Clause& clause : clauses_) {
    if (clause.weight > 0) comparison->clauses.push_back(clause);
    if (query_count > 0) RETURN_IF_ERROR(snapshot->PrepareSpace(clause.field, task));
  }
  ASSIGN_OR_RETURN(
      ItemOrdinalMap items,
      ApplyFilter(*collection_, SelectField(std::move(snapshot), clauses_.front().field), filter,
                  query_count, task, warnings, filter_field));
  if (is_single_field() && same_->empty()) return items;
  RETURN_IF_ERROR(WarnOfMissingFields(items, warnings, task));
  return items.WithComparison(std::move(comparison));
}

StatusOr<std::vector<AttributePath>> ComparedFields::ResolveSame(const Snapshot& snapshot,
                                                                 Warnings& warnings,
                                                                 const TaskContext& task) const {
  if (std::cmp_greater(same_->size(), limits::kSameAttributes)) {
    return WithField("same", InvalidArgument("same has {} attributes; the limit is {}",
                                             same_->size(), limits::kSameAttributes));
  }
  Warnings own_warnings;
  AttributeResolver resolver(snapshot, own_warnings, task);
  std::vector<AttributePath> paths;
  for (const std::string& name : *same_) {
    ASSIGN_OR_RETURN(paths.emplace_back(), resolver.ResolvePath(name, "same"));
    if (paths.back().empty() || (!name.empty() && collection_->schema().FindField(name).ok())) {
      return WithField(
          "same",
          InvalidArgument("same is {}; expected an attribute, not the id or a field", Quote(name)));
    }
  }
  for (const std::string& warning : own_warnings)
    warnings.push_back(fmt::format("in {}, {}", Quote(collection_->config()->name), warning));
  return paths;
}

Status ComparedFields::WarnOfMissingFields(const ItemOrdinalMap& items, Warnings& warnings,
                                           const TaskContext& task) const {
  for (const Clause& clause : clauses_) {
    if (clauses_.size() == 1 || clause.weight == 0 || clause.missing_distance < kInfinity) continue;
    ASSIGN_OR_RETURN(const auto blanks, items.SelectField(clause.field).FindBlanks(task));
    if (blanks.empty()) continue;
    warnings.push_back(fmt::format(
        "the field {} is missing from {} of the items of {}, which are in no pair; to pair them, "
        "give it a missing distance",
        Quote(GetSchema(clause).config.name), blanks.size(), Quote(collection_->config()->name)));
  }
  return OkStatus();
}

}  // namespace nearwell
