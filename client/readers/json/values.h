// Parses JSON values with simdjson.
#pragma once

#include <absl/functional/function_ref.h>
#include <simdjson.h>

#include <string>

#include "base/rpc/json_attributes.h"
#include "client/readers/numbers.h"
#include "client/readers/row.h"

namespace nearwell::cli {

class JsonValueParser {
 public:
  // Calls `visit` with the value in `text`. Fails unless `text` is exactly one value.
  Status Parse(std::string_view text, absl::FunctionRef<Status(json::value)> visit);

  // Returns the text from the first element of `array` onwards, without consuming it.
  std::string_view PeekElements(json::value& array) const {
    return Trim({array.raw_json_token().data() + 1, wrapped_.data() + wrapped_.size()});
  }
  // Returns whether the field is the empty `vector` that an exported text or fingerprint has.
  bool IsEmptyVector(std::string_view name, json::value& value) const {
    return name == "vector" && GetToken(value).starts_with('[') &&
           PeekElements(value).starts_with(']');
  }

 private:
  json::parser parser_;
  std::string wrapped_;
};

}  // namespace nearwell::cli
