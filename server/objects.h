// Reads and writes the objects of an API message: its own object, or its `fields`.
#pragma once

#include <absl/strings/escaping.h>

#include <array>
#include <string>

#include "core/query/resolved_query.h"
#include "core/search/packed_fields.h"
#include "core/space/vector/vector.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell {

template <typename Number>
std::span<const Number> ToSpan(const google::protobuf::RepeatedField<Number>& numbers) {
  return {numbers.data(), static_cast<size_t>(numbers.size())};
}

StatusOr<ObjectBytes> ParseHexBits(const std::string& hex);
StatusOr<ObjectBytes> ParseSparseVector(const v1::SparseVector& sparse);
void SetSparseVector(std::string_view object, v1::SparseVector& sparse);

// Says which of its object members a message has, indexed by ObjectKind.
using PresentKinds = std::array<bool, 4>;

template <typename Message>
PresentKinds GetPresentKinds(const Message& message) {
  return {!message.vector().empty(), message.has_text(), message.has_bits(), message.has_sparse()};
}

template <typename Message>
bool HasObject(const Message& message) {
  return GetPresentKinds(message) != PresentKinds{};
}

// Returns INVALID_ARGUMENT unless `metric.kind` is the only kind in `present_kinds`.
Status CheckObjectKinds(PresentKinds present_kinds, const MetricType& metric);

// Returns the object of `message`, which is an item, a query, a clause or an Object.
template <typename Message>
StatusOr<ObjectBytes> ExtractObject(const Message& message, const MetricType& metric) {
  RETURN_IF_ERROR(CheckObjectKinds(GetPresentKinds(message), metric));
  if (metric.kind == ObjectKind::kBits) return ParseHexBits(message.bits());
  if (metric.kind == ObjectKind::kSparse) return ParseSparseVector(message.sparse());
  return ObjectBytes::Borrow(metric.kind == ObjectKind::kVector ? AsBytes(message.vector())
                                                                : message.text());
}

// Returns the object of the record of `item`.
StatusOr<ObjectBytes> ExtractItemObject(const v1::Item& item, const Schema& schema);

// Returns the fields that a hit or a listed item carries. Text is always among them.
FieldMask GetReturnedFields(const Schema& schema, bool with_vectors);

template <typename Message>
void SetObject(std::string_view object, ObjectKind kind, Message& message) {
  if (kind == ObjectKind::kText) {
    message.set_text(object.data(), object.size());
  } else if (kind == ObjectKind::kSparse) {
    SetSparseVector(object, *message.mutable_sparse());
  } else if (kind == ObjectKind::kBits) {
    message.set_bits(absl::BytesToHexString({object.data(), object.size()}));
  } else {
    VectorDecoder decoder;
    const std::string_view values = AsBytes(decoder.Decode(object));
    message.mutable_vector()->Resize(static_cast<int>(values.size() / sizeof(float)), 0);
    values.copy(reinterpret_cast<char*>(message.mutable_vector()->mutable_data()), values.size());
  }
}

// Copies `item` to `message`, an Item or a Hit. `item` was read with `fields`.
template <typename Message>
void SetItem(const ItemView& item, const Schema& schema, Message& message,
             FieldMask fields = kAllFields) {
  message.set_id(item.id.data(), item.id.size());
  if (schema.has_named_fields()) {
    for (size_t i = 0; const FieldSchema& field : schema.fields) {
      const bool is_returned = (fields >> i & 1) != 0;
      if (const FieldObject object = UnpackField(item.object, i++); object && is_returned)
        SetObject(*object, field.metric->kind, (*message.mutable_fields())[field.config.name]);
    }
  } else if (fields != kNoFields) {
    SetObject(item.object, schema.fields.front().metric->kind, message);
  }
  if (!item.attributes.empty()) {
    message.mutable_attributes()->ParseFromArray(item.attributes.data(),
                                                 static_cast<int>(item.attributes.size()));
  }
}

// In memory, an Item or a Hit takes about this multiple of its serialized size.
inline constexpr size_t kMessageMemoryFactor = 5;

// Returns an upper bound on the serialized size of `item` as an Item or a Hit without clauses.
inline size_t EstimateWireBytes(const ItemView& item, const Schema& schema) {
  constexpr size_t kFramingBytes = 20;
  size_t bytes = item.bytes() + kFramingBytes;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    bytes += kFramingBytes + schema.fields[i].config.name.size();
    // Hex digits, varint indices and widened values take up to twice their stored size.
    if (const ObjectKind kind = schema.fields[i].metric->kind;
        kind == ObjectKind::kBits || kind == ObjectKind::kSparse ||
        schema.fields[i].space->stores_float16())
      bytes += GetFieldObject(item.object, schema.has_named_fields(), i).value_or("").size();
  }
  return bytes;
}

// Fails if an attribute has the name of a field, since a table could not tell them apart.
Status CheckAttributeNames(const google::protobuf::Struct& attributes, const Schema& schema);

}  // namespace nearwell
