#include "client/cli/clauses.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <ranges>

#include "client/cli/fields.h"

namespace nearwell::cli {

StatusOr<ClauseBuilder> ClauseBuilder::Create(const Arguments& arguments,
                                              const v1::Collection& collection) {
  ClauseBuilder builder(arguments, collection);
  const auto parse_numbers = [&](std::string_view flag, std::span<const std::string> assignments,
                                 void (v1::Clause::*set_number)(double)) -> Status {
    for (const std::string& assignment : assignments) {
      ASSIGN_OR_RETURN(const auto parsed, ParseFieldAssignment(flag, assignment, collection));
      const auto& [field, text] = parsed;
      double number = 0;
      if (!absl::SimpleAtod(text, &number))
        return InvalidArgument("{} is {}; expected FIELD=NUMBER", flag, Quote(assignment));
      v1::Clause& clause = builder.settings_[field.name()];
      clause.set_field(field.name());
      (clause.*set_number)(number);
    }
    return OkStatus();
  };
  const SearchArguments& search = arguments.search;
  RETURN_IF_ERROR(parse_numbers("--weight", search.weights, &v1::Clause::set_weight));
  RETURN_IF_ERROR(parse_numbers("--missing-distance", search.missing_distances,
                                &v1::Clause::set_missing_distance));
  return builder;
}

StatusOr<ClauseBuilder::Clauses> ClauseBuilder::BuildFromFlags() const {
  Clauses clauses;
  const SearchArguments& search = arguments_.search;
  for (const std::string& assignment : search.field_queries) {
    ASSIGN_OR_RETURN(const auto parsed, ParseFieldAssignment("--query", assignment, collection_));
    const auto& [field, text] = parsed;
    v1::Clause& clause = *clauses.Add() = CreateClause(field.name());
    const Status status =
        SetObject(text, ParseObjectField(field.object_field()), arguments_.reading, clause);
    if (!status.ok()) return AddContext("--query " + field.name(), status);
  }
  if (search.id) return BuildWithoutObjects();
  for (const std::string& field : std::views::keys(settings_)) {
    if (!std::ranges::contains(clauses, field, &v1::Clause::field))
      return InvalidArgument("--weight or --missing-distance names {}, but no --query does", field);
  }
  return clauses;
}

StatusOr<ClauseBuilder::Clauses> ClauseBuilder::BuildFromRow(const Row& row) const {
  Clauses clauses;
  for (const auto& [field, value] : std::views::zip(collection_.fields(), row.fields)) {
    if (value.has_object)
      CopyObject(value, ParseObjectField(field.object_field()),
                 *clauses.Add() = CreateClause(field.name()));
  }
  return clauses.empty() ? BuildWithoutObjects() : clauses;
}

StatusOr<ClauseBuilder::Clauses> ClauseBuilder::BuildWithoutObjects() const {
  Clauses clauses;
  if (settings_.empty()) return clauses;
  const bool names_fields = std::ranges::any_of(
      std::views::values(settings_), [](const v1::Clause& clause) { return clause.weight() != 0; });
  for (const v1::FieldDescription& field : collection_.fields()) {
    const v1::Clause clause = CreateClause(field.name());
    if (clause.has_weight() || !names_fields) {
      *clauses.Add() = clause;
    } else if (clause.has_missing_distance()) {
      return InvalidArgument("--missing-distance names {}, but no --weight does", field.name());
    }
  }
  return clauses;
}

v1::Clause ClauseBuilder::CreateClause(const std::string& field) const {
  if (const auto entry = settings_.find(field); entry != settings_.end()) return entry->second;
  v1::Clause clause;
  clause.set_field(field);
  return clause;
}

}  // namespace nearwell::cli
