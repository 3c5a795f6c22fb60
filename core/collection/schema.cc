#include "core/collection/schema.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <ranges>

#include "base/limits.h"
#include "core/search/packed_fields.h"

namespace nearwell {
namespace {

constexpr OptionSpec kPageSizeOption = {.name = "page_size",
                                        .min_value = 1024,
                                        .max_value = 1 << 20,
                                        .default_value = kDefaultPageBytes};

template <typename Type>
StatusOr<const Type*> FindTypeByName(std::span<const Type* const> types, std::string_view field,
                                     std::string_view name) {
  std::vector<std::string_view> names;
  for (const Type* type : types) {
    if (type->name == name) return type;
    names.push_back(type->name);
  }
  return InvalidArgument("{} is {}; expected one of {}", field,
                         name.empty() ? "missing" : Quote(name), fmt::join(names, ", "));
}

// `options` holds the specs that apply beyond those of the metric and the index.
StatusOr<FieldSchema> CreateFieldSchema(FieldConfig config, std::vector<OptionSpec> options) {
  FieldSchema field;
  ASSIGN_OR_RETURN(field.metric, FindTypeByName(GetMetricTypes(), "metric", config.metric));
  const MetricType& metric = *field.metric;
  if (config.index != kAutoIndex) {
    ASSIGN_OR_RETURN(field.index, FindTypeByName(GetIndexTypes(), "index", config.index));
    options.insert_range(options.begin(), field.index->options);
  }
  options.insert_range(options.begin(), metric.options);
  // The clients match files and frames by these only if the collection has no named fields.
  if (config.name.empty()) {
    if (metric.kind == ObjectKind::kVector) options.push_back(kColumnsOption);
    if (metric.kind == ObjectKind::kBits) options.append_range(kFpsOptions);
  }
  const SpaceSettings& settings = config.settings;
  RETURN_IF_ERROR(CheckOptions(settings.options, options));
  if (!metric.accepts_matrix && !(settings.weights.empty() && settings.covariance.empty())) {
    return InvalidArgument("metric {} does not accept weights or covariance", config.metric);
  }
  ASSIGN_OR_RETURN(field.space, metric.make(settings));
  const std::shared_ptr<const Quantizer> quantizer = field.space->CreateUntrainedQuantizer(1);
  if (const IndexType* const index = field.index;
      index != nullptr && (!index->supports(*quantizer) ||
                           !(metric.traits.is_metric || index->supports_non_metric(*quantizer)))) {
    return InvalidArgument("index {} does not support metric {}", config.index, config.metric);
  }
  field.config = std::move(config);
  return field;
}

// A name is also a column of a file and a part of a flag, where case does not distinguish it.
Status CheckFieldName(std::string_view name, std::span<const FieldSchema> earlier_fields) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (name.empty() || name.size() > limits::kNameBytes || !std::ranges::all_of(name, is_allowed)) {
    return InvalidArgument("name is {}; expected 1 to {} ASCII letters, digits, '_' or '-'",
                           Quote(name), limits::kNameBytes);
  }
  const std::string lowercase_name = absl::AsciiStrToLower(std::string(name));
  if (lowercase_name == "id" || lowercase_name == "attributes" || lowercase_name == "fields")
    return InvalidArgument("name is {}, which is reserved for a part of an item", Quote(name));
  for (const FieldSchema& field : earlier_fields) {
    if (absl::AsciiStrToLower(field.config.name) == lowercase_name)
      return InvalidArgument("name is {}, which an earlier field has", Quote(name));
  }
  return OkStatus();
}

Status AddNamedFields(const CollectionConfig& config, std::vector<FieldSchema>& fields) {
  if (config.fields.size() > limits::kFields) {
    return InvalidArgument("there are {} fields; the limit is {}", config.fields.size(),
                           limits::kFields);
  }
  Options options = config.settings.options;
  options.erase(std::string(kPageSizeOption.name));
  if (!config.metric.empty() || config.index != kAutoIndex || !options.empty() ||
      !config.settings.weights.empty() || !config.settings.covariance.empty()) {
    return InvalidArgument(
        "with fields, the metric, the index and every setting but page_size belong to each field");
  }
  RETURN_IF_ERROR(CheckOptions(config.settings.options, std::array{kPageSizeOption}));
  for (const FieldConfig& field_config : config.fields) {
    StatusOr<FieldSchema> field = CreateFieldSchema(field_config, {});
    Status status = CheckFieldName(field_config.name, fields);
    if (status.ok() && !field.ok()) status = AddContext(Quote(field_config.name), field.status());
    if (!status.ok()) return WithElement("fields", fields.size(), status);
    fields.push_back(*std::move(field));
  }
  return OkStatus();
}

Status CheckItemLimits(const ItemView& item, const Schema& schema) {
  RETURN_IF_ERROR(WithField("id", CheckId(item.id)));
  if (item.attributes.size() > limits::kAttributeBytes) {
    return WithField("attributes",
                     InvalidArgument("attributes have {} bytes; the limit is {}",
                                     item.attributes.size(), limits::kAttributeBytes));
  }
  if (!schema.has_named_fields() || item.object.size() <= limits::kPackedFieldBytes)
    return OkStatus();
  return WithField("fields", InvalidArgument("the fields have {} bytes together; the limit is {}",
                                             item.object.size(), limits::kPackedFieldBytes));
}

// Checks the objects that `item` has in `fields`, and returns the fields that had one.
StatusOr<FieldMask> CheckObjects(const ItemView& item, const Schema& schema, FieldMask fields,
                                 Dimensions& dimensions) {
  FieldMask checked_fields = kNoFields;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const FieldObject object = GetFieldObject(item.object, schema.has_named_fields(), i);
    if (!object || (fields >> i & 1) == 0) continue;
    const FieldSchema& field = schema.fields[i];
    const StatusOr<uint32_t> dimension = CheckObject(*object, *field.space, dimensions[i]);
    if (!dimension.ok())
      return field.AddFieldContext(WithField(GetFieldName(field.metric->kind), dimension.status()));
    dimensions[i] = *dimension;
    checked_fields |= FieldMask{1} << i;
  }
  return checked_fields;
}

}  // namespace

bool IsDescriptiveOption(std::string_view name) {
  return name == kColumnsOption.name || std::ranges::contains(kFpsOptions, name, &OptionSpec::name);
}

Status FieldSchema::AddFieldContext(const Status& status) const {
  if (status.ok() || config.name.empty()) return status;
  return WithField("fields." + config.name, AddContext("field " + Quote(config.name), status));
}

StatusOr<Schema> Schema::Create(CollectionConfig config) {
  RETURN_IF_ERROR(CheckCollectionName(config.name, "collection"));
  Schema schema;
  if (config.fields.empty()) {
    ASSIGN_OR_RETURN(schema.fields.emplace_back(),
                     CreateFieldSchema(config.ListFields().front(), {kPageSizeOption}));
  } else {
    RETURN_IF_ERROR(AddNamedFields(config, schema.fields));
  }
  schema.page_bytes = static_cast<uint32_t>(kPageSizeOption.GetValue(config.settings.options));
  schema.config = std::move(config);
  return schema;
}

StatusOr<uint32_t> Schema::FindField(std::string_view name) const {
  if (name.empty() && fields.size() == 1) return 0;
  for (uint32_t field = 0; field < fields.size(); ++field) {
    if (fields[field].config.name == name) return field;
  }
  return WithField(
      "field",
      has_named_fields()
          ? InvalidArgument(
                "field is {}; expected one of {}", name.empty() ? "missing" : Quote(name),
                fmt::join(config.fields | std::views::transform(&FieldConfig::name), ", "))
          : InvalidArgument("field is {}, but the collection has no named fields", Quote(name)));
}

Snapshot Schema::CreateEmptySnapshot() const {
  Snapshot snapshot;
  for (const FieldSchema& field : fields) {
    snapshot.spaces.push_back(field.space);
    snapshot.dimensions.push_back(field.space->dimension());
  }
  return snapshot;
}

Status CheckCollectionName(std::string_view name, std::string_view field) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= limits::kNameBytes && std::ranges::all_of(name, is_allowed)) {
    return OkStatus();
  }
  return InvalidArgument("{} is {}; expected 1 to {} ASCII letters, digits, '_', '-' or '.'", field,
                         Quote(name), limits::kNameBytes);
}

Status CheckId(std::string_view id) {
  if (id.empty()) return InvalidArgument("the id is empty");
  if (id.size() <= limits::kIdBytes) return OkStatus();
  return InvalidArgument("the id has {} bytes; the limit is {}", id.size(), limits::kIdBytes);
}

StatusOr<Dimensions> CheckItems(std::span<const ItemView> items, const Schema& schema,
                                Dimensions dimensions) {
  for (size_t i = 0; i < items.size(); ++i) {
    Status status = CheckItemLimits(items[i], schema);
    if (status.ok()) status = CheckObjects(items[i], schema, kAllFields, dimensions).status();
    if (!status.ok()) return AddItemContext(i, items[i].id, status);
  }
  return dimensions;
}

StatusOr<Dimensions> CheckDimensions(std::span<const ItemView> items, const Schema& schema,
                                     Dimensions dimensions) {
  FieldMask unchecked_fields = (FieldMask{1} << schema.fields.size()) - 1;
  for (size_t i = 0; i < items.size() && unchecked_fields != kNoFields; ++i) {
    const StatusOr<FieldMask> checked =
        CheckObjects(items[i], schema, unchecked_fields, dimensions);
    if (!checked.ok()) return AddItemContext(i, items[i].id, checked.status());
    unchecked_fields &= ~*checked;
  }
  return dimensions;
}

Status AddItemContext(size_t index, std::string_view id, const Status& status) {
  return WithElement("items", index, status, id);
}

}  // namespace nearwell
