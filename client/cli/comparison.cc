#include "client/cli/comparison.h"

#include "client/cli/clauses.h"
#include "client/cli/fields.h"

namespace nearwell::cli {

StatusOr<Comparison> Comparison::Create(const Client& client, const Arguments& arguments) {
  Comparison comparison;
  ASSIGN_OR_RETURN(v1::Collection collection, client.Describe(arguments.collection));
  ASSIGN_OR_RETURN(const ClauseBuilder builder, ClauseBuilder::Create(arguments, collection));
  ASSIGN_OR_RETURN(comparison.clauses_, builder.BuildWithoutObjects());
  if (!comparison.clauses_.empty()) {
    if (!arguments.search.field.empty())
      return InvalidArgument("--field cannot be combined with --weight or --missing-distance");
    auto& fields = *collection.mutable_fields();
    for (auto field = fields.begin(); field != fields.end();) {
      if (std::ranges::contains(comparison.clauses_, field->name(), &v1::Clause::field)) {
        ++field;
        continue;
      }
      Warn(
          fmt::format("the field {} is not compared, because no --weight names it", field->name()));
      field = fields.erase(field);
    }
  }
  ASSIGN_OR_RETURN(comparison.collection_,
                   SelectField(std::move(collection), arguments.search.field));
  return comparison;
}

Output::Row Comparison::ListTextColumns() const {
  Output::Row columns;
  if (collection_.object_field() == "text") columns.emplace_back("text");
  for (const v1::FieldDescription& field : collection_.fields()) {
    if (field.object_field() == "text") columns.push_back(field.name());
  }
  return columns;
}

}  // namespace nearwell::cli
