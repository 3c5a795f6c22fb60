#include "client/cli/fields.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <ranges>

namespace nearwell::cli {
namespace {

StatusOr<v1::FieldDescription> FindField(const v1::Collection& collection, std::string_view flag,
                                         std::string_view name) {
  for (const v1::FieldDescription& field : collection.fields()) {
    if (field.name() == name) return field;
  }
  if (collection.fields().empty())
    return InvalidArgument("{} names a field, but {} has none", flag, collection.collection());
  return InvalidArgument("{} names the field {}; expected one of {}", flag, Quote(name),
                         fmt::join(ListObjectColumns(collection), ", "));
}

Status MoveOptionsToFields(v1::CreateCollectionRequest& request) {
  google::protobuf::Map<std::string, std::string> options;
  options.swap(*request.mutable_options());
  for (const auto& [key, value] : options) {
    const size_t point = key.find('.');
    const auto field =
        std::ranges::find(*request.mutable_fields(), key.substr(0, point), &v1::Field::name);
    if (point != std::string::npos && field != request.mutable_fields()->end()) {
      (*field->mutable_options())[key.substr(point + 1)] = value;
    } else if (key == "page_size") {
      (*request.mutable_options())[key] = value;
    } else {
      return InvalidArgument("--option has the key {}; expected FIELD.KEY, as in {}.{}", Quote(key),
                             request.fields().rbegin()->name(), key.substr(point + 1));
    }
  }
  return OkStatus();
}

}  // namespace

Status AddFields(std::span<const std::string> specifications,
                 v1::CreateCollectionRequest& request) {
  bool has_matrix_field = false;
  for (const std::string& specification : specifications) {
    const std::vector<std::string> parts = absl::StrSplit(specification, ':');
    if (parts.size() != 2 && parts.size() != 3) {
      return InvalidArgument("--field is {}; expected NAME:METRIC or NAME:METRIC:INDEX",
                             Quote(specification));
    }
    ASSIGN_OR_RETURN(const v1::Metric metric,
                     ParseName<v1::Metric>("the metric of --field", parts[1]));
    ASSIGN_OR_RETURN(
        const v1::Index index,
        ParseName<v1::Index>("the index of --field", parts.size() == 3 ? parts[2] : "auto"));
    v1::Field& field = *request.add_fields();
    field.set_name(parts[0]);
    field.set_metric(metric);
    field.set_index(index);
    if (metric != v1::MAHALANOBIS) continue;
    has_matrix_field = true;
    *field.mutable_weights() = request.weights();
    *field.mutable_covariance() = request.covariance();
  }
  if (has_matrix_field) {
    request.clear_weights();
    request.clear_covariance();
  }
  return MoveOptionsToFields(request);
}

std::vector<NamedField> ListNamedFields(const v1::Collection& collection) {
  std::vector<NamedField> fields;
  for (const v1::FieldDescription& field : collection.fields())
    fields.push_back({field.name(), ParseObjectField(field.object_field())});
  return fields;
}

StatusOr<v1::Collection> SelectField(v1::Collection collection, const std::string& name) {
  if (name.empty() && collection.fields_size() != 1) return collection;
  ASSIGN_OR_RETURN(const v1::FieldDescription field,
                   name.empty() ? collection.fields(0) : FindField(collection, "--field", name));
  collection.clear_fields();
  collection.set_metric(field.metric());
  collection.set_object_field(field.object_field());
  collection.set_dimension(field.dimension());
  *collection.mutable_options() = field.options();
  return collection;
}

StatusOr<std::pair<v1::FieldDescription, std::string>> ParseFieldAssignment(
    std::string_view flag, const std::string& assignment, const v1::Collection& collection) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos)
    return InvalidArgument("{} is {}; expected FIELD=VALUE", flag, Quote(assignment));
  ASSIGN_OR_RETURN(v1::FieldDescription field,
                   FindField(collection, flag, assignment.substr(0, equals)));
  return std::pair(std::move(field), assignment.substr(equals + 1));
}

Output::Row ListObjectColumns(const v1::Collection& collection) {
  if (collection.fields().empty()) return {collection.object_field()};
  return {std::from_range,
          collection.fields() | std::views::transform(&v1::FieldDescription::name)};
}

}  // namespace nearwell::cli
