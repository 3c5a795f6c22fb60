#include "server/objects.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <utility>

#include "core/space/sparse/sparse_dot.h"

namespace nearwell {
namespace {

template <typename Message>
StatusOr<ObjectBytes> ExtractStoredObject(const Message& message, const FieldSchema& field) {
  ASSIGN_OR_RETURN(ObjectBytes object, ExtractObject(message, *field.metric));
  if (!field.space->stores_float16()) return object;
  StatusOr<std::string> halves = EncodeFloat16(AsSpan<float>(object.view()));
  RETURN_IF_ERROR(WithField("vector", halves.status()));
  if (const Status status = field.space->Check(*halves).status();
      !status.ok() && field.space->Check(object.view()).ok())
    return WithField("vector", AddContext("after rounding to float16", status));
  return ObjectBytes::Own(*std::move(halves));
}

}  // namespace

StatusOr<ObjectBytes> ParseSparseVector(const v1::SparseVector& sparse) {
  StatusOr<std::string> object =
      EncodeSparseEntries(ToSpan(sparse.indices()), ToSpan(sparse.values()));
  RETURN_IF_ERROR(WithField("sparse", object.status()));
  return ObjectBytes::Own(*std::move(object));
}

void SetSparseVector(std::string_view object, v1::SparseVector& sparse) {
  // The object of a stored record is not aligned.
  for (size_t offset = 0; offset < object.size(); offset += sizeof(SparseEntry)) {
    const auto [index, value] = LoadUnaligned<SparseEntry>(&object[offset]);
    sparse.add_indices(index);
    sparse.add_values(value);
  }
}

StatusOr<ObjectBytes> ParseHexBits(const std::string& hex) {
  const auto invalid_digit = std::ranges::find_if_not(hex, absl::ascii_isxdigit);
  if (invalid_digit != hex.end()) {
    const Status status =
        InvalidArgument("bits has {} at position {}; expected only hex digits",
                        Quote({invalid_digit, hex.end()}), invalid_digit - hex.begin());
    return WithField("bits", WithReason(reason::kInvalidBits, status));
  }
  return ObjectBytes::Own(absl::HexStringToBytes(hex.size() % 2 == 0 ? hex : hex + "0"));
}

Status CheckObjectKinds(PresentKinds present_kinds, const MetricType& metric) {
  for (size_t i = 0; i < present_kinds.size(); ++i) {
    const auto kind = static_cast<ObjectKind>(i);
    if (!present_kinds[i] || kind == metric.kind) continue;
    const Status status =
        InvalidArgument("`{}` is set, but metric {} takes `{}`", GetFieldName(kind), metric.name,
                        GetFieldName(metric.kind));
    return WithField(GetFieldName(kind), WithReason(reason::kObjectKindMismatch, status));
  }
  if (present_kinds[static_cast<size_t>(metric.kind)]) return OkStatus();
  return WithField(GetFieldName(metric.kind),
                   InvalidArgument("metric {} takes `{}`, which is missing or empty", metric.name,
                                   GetFieldName(metric.kind)));
}

StatusOr<ObjectBytes> ExtractItemObject(const v1::Item& item, const Schema& schema) {
  if (!schema.has_named_fields() && item.fields().empty())
    return ExtractStoredObject(item, schema.fields.front());
  if (schema.has_named_fields() && HasObject(item))
    return InvalidArgument("the collection has named fields, so each object belongs in `fields`");
  for (const auto& [name, object] : item.fields()) {
    if (name.empty()) return WithField("fields", InvalidArgument("a field has an empty name"));
    if (const Status status = schema.FindField(name).status(); !status.ok())
      return WithField("fields", InvalidArgument("{}", GetStatusMessage(status)));
  }
  std::string packed;
  for (const FieldSchema& field : schema.fields) {
    if (const auto entry = item.fields().find(field.config.name); entry == item.fields().end()) {
      PackField(std::nullopt, packed);
    } else {
      const StatusOr<ObjectBytes> object = ExtractStoredObject(entry->second, field);
      RETURN_IF_ERROR(field.AddFieldContext(object.status()));
      PackField(object->view(), packed);
    }
  }
  return ObjectBytes::Own(std::move(packed));
}

Status CheckAttributeNames(const google::protobuf::Struct& attributes, const Schema& schema) {
  for (const FieldConfig& field : schema.config.fields) {
    for (const auto& [name, value] : attributes.fields()) {
      if (!absl::EqualsIgnoreCase(name, field.name)) continue;
      return InvalidArgument(
          "{} is a field, so it cannot be an attribute; an upsert changes a field", Quote(name));
    }
  }
  return OkStatus();
}

FieldMask GetReturnedFields(const Schema& schema, bool with_vectors) {
  FieldMask fields = kNoFields;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    if (with_vectors || schema.fields[i].metric->kind == ObjectKind::kText)
      fields |= FieldMask{1} << i;
  }
  return fields;
}

}  // namespace nearwell
