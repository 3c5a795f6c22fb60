#include "client/readers/row.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/bytes.h"
#include "base/rpc/field_writer.h"
#include "client/readers/json/sparse.h"

namespace nearwell::cli {
namespace {

constexpr std::array<std::string_view, 4> kFieldNames = {"vector", "text", "bits", "sparse"};

std::string_view GetObjectBytes(const Row& row, ObjectField field) {
  return field == ObjectField::kVector ? AsBytes(row.vector) : row.text;
}

// Returns the entries of an Item's `fields`.
std::string EncodeFields(std::span<const Row> values, std::span<const NamedField> named_fields) {
  constexpr std::array kTags = {v1::Object::kVectorFieldNumber, v1::Object::kTextFieldNumber,
                                v1::Object::kBitsFieldNumber, v1::Object::kSparseFieldNumber};
  std::string entries;
  for (const auto& [value, field] : std::views::zip(values, named_fields)) {
    if (!value.has_object) continue;
    const std::string_view object = GetObjectBytes(value, field.kind);
    const size_t object_bytes = FieldWriter::GetEncodedSize(object.size());
    const size_t entry_bytes =
        FieldWriter::GetEncodedSize(field.name.size()) + FieldWriter::GetEncodedSize(object_bytes);
    FieldWriter writer(entries, FieldWriter::GetEncodedSize(entry_bytes));
    writer.WriteHeader(v1::Item::kFieldsFieldNumber, entry_bytes);
    writer.WriteField(kKeyTag, field.name);
    writer.WriteHeader(kValueTag, object_bytes);
    writer.WriteField(kTags[static_cast<size_t>(field.kind)], object);
  }
  return entries;
}

}  // namespace

ObjectField ParseObjectField(std::string_view name) {
  return static_cast<ObjectField>(std::ranges::find(kFieldNames, name) - kFieldNames.begin());
}

std::string_view GetName(ObjectField field) { return kFieldNames.at(static_cast<size_t>(field)); }

Status Row::ParseVector(std::string_view list) {
  if (!rounding_errors) return ParseNumbers(list, vector);
  RETURN_IF_ERROR(ParseNumbers(list, *rounding_errors));
  vector.assign_range(*rounding_errors);
  std::ranges::transform(*rounding_errors, vector, rounding_errors->begin(), std::minus());
  return OkStatus();
}

Status Row::ParseSparse(std::string_view pairs) {
  ASSIGN_OR_RETURN(text, ParseSparseVector(pairs));
  return OkStatus();
}

void Row::Clear() {
  if (rounding_errors) rounding_errors->clear();
  id.clear();
  has_object = false;
  vector.clear();
  text.clear();
  attributes.clear();
  for (Row& field : fields) field.Clear();
}

void AppendItem(const Row& row, ObjectField field, std::span<const NamedField> named_fields,
                std::string& request) {
  constexpr std::array kTags = {v1::Item::kVectorFieldNumber, v1::Item::kTextFieldNumber,
                                v1::Item::kBitsFieldNumber, v1::Item::kSparseFieldNumber};
  const std::string_view object = GetObjectBytes(row, field);
  const std::string entries = EncodeFields(row.fields, named_fields);
  const size_t bytes =
      FieldWriter::GetEncodedSize(row.id.size()) +
      (named_fields.empty() ? FieldWriter::GetEncodedSize(object.size()) : entries.size()) +
      (row.attributes.empty() ? 0 : FieldWriter::GetEncodedSize(row.attributes.size()));
  FieldWriter fields(request, FieldWriter::GetEncodedSize(bytes));
  fields.WriteHeader(v1::UpsertRequest::kItemsFieldNumber, bytes);
  fields.WriteField(v1::Item::kIdFieldNumber, row.id);
  named_fields.empty() ? fields.WriteField(kTags[static_cast<size_t>(field)], object)
                       : fields.Append(entries);
  if (!row.attributes.empty()) fields.WriteField(v1::Item::kAttributesFieldNumber, row.attributes);
}

v1::Query ToQuery(const Row& row, ObjectField field) {
  v1::Query query;
  row.has_object ? CopyObject(row, field, query) : query.set_id(row.id);
  return query;
}

}  // namespace nearwell::cli
