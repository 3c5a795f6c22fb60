#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/rpc/value_writer.h"
#include "client/readers/numbers.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell::cli {

// The field of an Item that holds a collection's objects.
enum class ObjectField : uint8_t { kVector, kText, kBits, kSparse };

struct NamedField {
  std::string name;
  ObjectField kind;
  // Whether a file must have its column. A misspelled one would erase it from the replaced items.
  bool is_required = false;
  std::string column = name;  // The column from which it is read.
};

// `name` is the `object_field` of a collection or of one of its fields.
ObjectField ParseObjectField(std::string_view name);
std::string_view GetName(ObjectField field);

// One parsed row of a file. It replaces v1::Item, whose attributes take several times as long
// to build as the row does to parse.
struct Row {
  std::string id;  // Empty if the row has none.
  bool has_object = false;
  std::vector<float> vector;
  std::string text;        // The text, the fingerprint in hex, or a serialized SparseVector.
  std::string attributes;  // An encoded google.protobuf.Struct.

  // For a collection with named fields, a row with only an object for each, in place of its own.
  std::vector<Row> fields;

  // If set, `vector` plus these gives the file's values in double precision. It may be shorter than
  // `vector`, whose other elements are exact.
  std::optional<std::vector<double>> rounding_errors;

  void Clear();

  // Sets an existing element of `vector`. Returns false if that loses part of an integer.
  [[nodiscard]] bool SetCoordinate(size_t index, double value) {
    vector[index] = static_cast<float>(value);
    if (!rounding_errors) [[likely]]
      return !IsRoundedInteger(value);
    rounding_errors->resize(vector.size());
    (*rounding_errors)[index] = value - vector[index];
    return true;
  }

  // Replaces `vector` with a list that ParseNumbers() accepts.
  Status ParseVector(std::string_view list);
  // Replaces `text` with what ParseSparseVector() returns.
  Status ParseSparse(std::string_view pairs);
};

// Appends the row to an encoded UpsertRequest, as one of its items.
void AppendItem(const Row& row, ObjectField field, std::span<const NamedField> named_fields,
                std::string& request);

// Copies the row's object to a Query or a Clause.
template <typename Message>
void CopyObject(const Row& row, ObjectField field, Message& message) {
  if (field == ObjectField::kVector) {
    message.mutable_vector()->Add(row.vector.begin(), row.vector.end());
  } else if (field == ObjectField::kSparse) {
    message.mutable_sparse()->ParseFromString(row.text);
  } else {
    *(field == ObjectField::kText ? message.mutable_text() : message.mutable_bits()) = row.text;
  }
}

// Returns a query for the row's object, or for its id if it has no object.
v1::Query ToQuery(const Row& row, ObjectField field);

}  // namespace nearwell::cli
