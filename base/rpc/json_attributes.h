// Encodes JSON values as attributes, in the wire format of google.protobuf.Struct.
#pragma once

#include <simdjson.h>

#include <charconv>
#include <string>
#include <vector>

#include "base/rpc/value_writer.h"
#include "base/status.h"
#include "base/text.h"

namespace nearwell {

namespace json = simdjson::ondemand;

// Returns a scalar as it is written, or the opening bracket of an array or object.
inline std::string_view GetToken(json::value& value) { return Trim(value.raw_json_token()); }

// Use this in place of get_double(), which in simdjson 3.0 returns a wrong value for a number such
// as 0.50000000000000000000, whose digits overflow 64 bits.
inline simdjson::simdjson_result<double> ParseDouble(json::value& value) {
  constexpr size_t kMaxSafeBytes = 21;  // "0." and 19 digits.
  const std::string_view token = value.raw_json_token();
  double number = 0;
  if (simdjson::error_code error = value.get_double().get(number)) return error;
  if (token.size() > kMaxSafeBytes) std::from_chars(token.begin(), token.end(), number);
  return number;
}

using FieldNames = std::vector<std::string_view>;

// Sorts `names`, and fails if one occurs twice.
Status CheckDistinct(FieldNames& names);

// `depth` is the nesting level of `value`, from 1.
Status EncodeValue(json::value value, size_t depth, const ValueWriter& out);
// Appends the elements of `array` to the encoded ListValue `out`.
Status EncodeElements(json::array array, size_t depth, std::string& out);
// Appends the fields of `object` to the encoded Struct `out`, and their names to `names`.
Status EncodeFields(json::object object, size_t depth, std::string& out, FieldNames& names);

}  // namespace nearwell
