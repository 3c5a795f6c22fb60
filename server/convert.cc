#include "server/convert.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cmath>

#include "base/limits.h"

namespace nearwell {
namespace {

using google::protobuf::Struct;
using google::protobuf::Value;

// Rejects what the engine's reader of encoded attributes could not skip.
Status CheckNoUnknownFields(const google::protobuf::Message& message) {
  if (message.GetReflection()->GetUnknownFields(message).empty()) return OkStatus();
  return InvalidArgument("a {} has an unknown Protobuf field", message.GetTypeName());
}

// Rejects values that JSON cannot represent, so that any client can read every stored attribute.
Status CheckValue(const Value& value, size_t depth) {
  if (depth > limits::kAttributeDepth) {
    return InvalidArgument("value is nested too deeply; the limit is {} levels",
                           limits::kAttributeDepth);
  }
  if (value.kind_case() == Value::KIND_NOT_SET) return InvalidArgument("value has no kind set");
  if (!std::isfinite(value.number_value())) {
    return InvalidArgument("value is {}; expected a finite number", value.number_value());
  }
  RETURN_IF_ERROR(CheckNoUnknownFields(value));
  if (value.has_list_value()) RETURN_IF_ERROR(CheckNoUnknownFields(value.list_value()));
  if (value.has_struct_value()) RETURN_IF_ERROR(CheckNoUnknownFields(value.struct_value()));
  for (const Value& element : value.list_value().values()) {
    RETURN_IF_ERROR(CheckValue(element, depth + 1));
  }
  for (const auto& [name, field] : value.struct_value().fields()) {
    RETURN_IF_ERROR(CheckValue(field, depth + 1));
  }
  return OkStatus();
}

// These convert what a CreateCollectionRequest and a Field share.
template <typename Message, typename Config>
Status ReadSettings(const Message& message, Config& config) {
  if (!v1::Metric_IsValid(message.metric()) || !v1::Index_IsValid(message.index())) {
    return InvalidArgument("metric {} with index {} is unknown to this server",
                           static_cast<int>(message.metric()), static_cast<int>(message.index()));
  }
  if (message.metric() != v1::METRIC_UNSPECIFIED)
    config.metric = absl::AsciiStrToLower(v1::Metric_Name(message.metric()));
  config.index = absl::AsciiStrToLower(v1::Index_Name(message.index()));
  config.settings = {.options = {message.options().begin(), message.options().end()},
                     .weights = {message.weights().begin(), message.weights().end()},
                     .covariance = {message.covariance().begin(), message.covariance().end()}};
  return OkStatus();
}

template <typename Config, typename Message>
void WriteSettings(const Config& config, Message& message) {
  const auto& [options, weights, covariance] = config.settings;
  message.set_metric(ToMetric(config.metric));
  message.set_index(ToIndex(config.index));
  message.mutable_options()->insert(options.begin(), options.end());
  message.mutable_weights()->Add(weights.begin(), weights.end());
  message.mutable_covariance()->Add(covariance.begin(), covariance.end());
}

}  // namespace

StatusOr<std::string> EncodeAttributes(const Struct& attributes, std::string_view field) {
  RETURN_IF_ERROR(WithField(field, CheckNoUnknownFields(attributes)));
  for (const auto& [name, value] : attributes.fields()) {
    if (const Status status = CheckValue(value, 1); !status.ok()) {
      return WithField(field, AddContext("attribute " + Quote(name), status));
    }
  }
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    attributes.SerializeToCodedStream(&coded);
  }
  return bytes;
}

Status CheckRadius(double radius, std::string_view field, bool can_be_negative) {
  if (radius >= 0 || (can_be_negative && radius < 0)) return OkStatus();
  return WithField(field, InvalidArgument("{} is {}; expected {}", field, radius,
                                          can_be_negative ? "a number" : "0 or more"));
}

StatusOr<double> DistanceScale::ToRadius(double min_similarity) const {
  const auto make_error = [&](std::string_view expected) {
    return WithField("min_similarity",
                     InvalidArgument("min_similarity is {}{}", min_similarity, expected));
  };
  if (metric == nullptr || !metric->similarity_offset) {
    return make_error(fmt::format(", but {} is not based on a similarity; give a radius",
                                  metric != nullptr ? metric->name : "a fused distance"));
  }
  const double offset = *metric->similarity_offset;
  if (!std::isfinite(min_similarity) || (min_similarity > offset && !can_be_negative))
    return make_error(can_be_negative ? "; expected a finite number" : "; expected at most 1");
  // The subtraction may round below the distance of an item that has exactly this similarity.
  return offset - min_similarity + offset * std::numeric_limits<double>::epsilon();
}

StatusOr<std::shared_ptr<const Space>> ReweightSpace(const ResolvedQuery& query,
                                                     std::span<const double> weights) {
  if (!query.clauses.empty())
    return InvalidArgument("weights applies to a search of one field, not to clauses");
  const Space& space = *query.snapshot->spaces[query.field];
  ASSIGN_OR_RETURN(const uint32_t dimension, space.Check(query.object.view()));
  if (dimension == weights.size() || dimension == 0) return space.Reweight(weights);
  return InvalidArgument("weights has {} elements; expected {}, one for each dimension",
                         weights.size(), dimension);
}

v1::Index ToIndex(std::string_view name) {
  v1::Index index = v1::AUTO;
  v1::Index_Parse(absl::AsciiStrToUpper(std::string(name)), &index);
  return index;
}

v1::Metric ToMetric(const std::string& name) {
  v1::Metric metric = v1::METRIC_UNSPECIFIED;
  v1::Metric_Parse(absl::AsciiStrToUpper(name), &metric);
  return metric;
}

StatusOr<CollectionConfig> ToConfig(const v1::CreateCollectionRequest& request) {
  CollectionConfig config;
  config.name = request.collection();
  RETURN_IF_ERROR(ReadSettings(request, config));
  for (const v1::Field& field : request.fields())
    RETURN_IF_ERROR(ReadSettings(field, config.fields.emplace_back(field.name())));
  return config;
}

v1::CreateCollectionRequest ToRequest(const CollectionConfig& config) {
  v1::CreateCollectionRequest request;
  request.set_collection(config.name);
  WriteSettings(config, request);
  for (const FieldConfig& field : config.fields) {
    v1::Field& message = *request.add_fields();
    message.set_name(field.name);
    WriteSettings(field, message);
  }
  return request;
}

Status ItemViews::Assign(const google::protobuf::RepeatedPtrField<v1::Item>& items,
                         const Schema& schema) {
  items_.reserve(items.size());
  for (const v1::Item& item : items) {
    const StatusOr<ItemView> view = CreateView(item, schema);
    if (!view.ok()) return AddItemContext(items_.size(), item.id(), view.status());
    items_.push_back(*view);
  }
  return OkStatus();
}

StatusOr<ItemView> ItemViews::CreateView(const v1::Item& item, const Schema& schema) {
  ItemView view;
  view.id = item.id();
  ASSIGN_OR_RETURN(objects_.emplace_back(), ExtractItemObject(item, schema));
  view.object = objects_.back().view();
  if (!item.attributes().fields().empty()) {
    RETURN_IF_ERROR(WithField("attributes", CheckAttributeNames(item.attributes(), schema)));
    ASSIGN_OR_RETURN(std::string bytes, EncodeAttributes(item.attributes(), "attributes"));
    view.attributes = attributes_.emplace_back(std::move(bytes));
  }
  return view;
}

StatusOr<std::vector<std::string_view>> ToIds(
    const google::protobuf::RepeatedPtrField<std::string>& ids) {
  std::vector<std::string_view> views;
  for (const std::string& id : ids) {
    if (const Status status = CheckId(id); !status.ok()) {
      return WithElement("ids", views.size(), status);
    }
    views.emplace_back(id);
  }
  return views;
}

}  // namespace nearwell
