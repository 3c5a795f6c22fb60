#include "base/rpc/json_attributes.h"

#include <algorithm>

#include "base/integers.h"
#include "base/limits.h"

namespace nearwell {
namespace {

// Stops the encoding of attributes that are far beyond their limit. That limit applies to the
// stored form, which is smaller, so the server makes the exact check.
Status CheckEncodedSize(const std::string& encoded) {
  if (encoded.size() <= 64 * limits::kAttributeBytes) return OkStatus();
  return InvalidArgument("the attributes are too large; the limit is {} bytes",
                         limits::kAttributeBytes);
}

}  // namespace

Status CheckDistinct(FieldNames& names) {
  std::ranges::sort(names);
  const auto duplicate = std::ranges::adjacent_find(names);
  return duplicate == names.end() ? OkStatus()
                                  : InvalidArgument("{} is given twice", Quote(*duplicate));
}

Status EncodeFields(json::object object, size_t depth, std::string& out, FieldNames& names) {
  for (json::field field : object) {
    const std::string_view name = field.unescaped_key();
    names.push_back(name);
    RETURN_IF_ERROR(EncodeValue(field.value(), depth, ValueWriter(out, name)));
    RETURN_IF_ERROR(CheckEncodedSize(out));
  }
  return CheckDistinct(names);
}

Status EncodeElements(json::array array, size_t depth, std::string& out) {
  for (json::value element : array) {
    RETURN_IF_ERROR(EncodeValue(element, depth, ValueWriter(out, std::nullopt)));
    RETURN_IF_ERROR(CheckEncodedSize(out));
  }
  return OkStatus();
}

Status EncodeValue(json::value value, size_t depth, const ValueWriter& out) {
  if (depth > limits::kAttributeDepth) {
    return InvalidArgument("an attribute is nested too deeply; the limit is {} levels",
                           limits::kAttributeDepth);
  }
  // Python writes a missing number as NaN.
  const std::string_view token = GetToken(value);
  if (token == "null" || token == "NaN") {
    out.SetNull();
    return OkStatus();
  }
  switch (value.type()) {
    case json::json_type::object: {
      FieldNames names;
      std::string fields;
      RETURN_IF_ERROR(EncodeFields(value.get_object(), depth + 1, fields, names));
      out.SetObject(fields);
      break;
    }
    case json::json_type::array: {
      std::string values;
      RETURN_IF_ERROR(EncodeElements(value.get_array(), depth + 1, values));
      out.SetList(values);
      break;
    }
    case json::json_type::number:
      IsLargeInteger(token) ? out.SetString(token) : out.SetNumber(ParseDouble(value));
      break;
    case json::json_type::string:
      out.SetString(value.get_string());
      break;
    default:
      out.SetBool(value.get_bool());
  }
  return OkStatus();
}

}  // namespace nearwell
