#include "client/readers/json/sparse.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "client/readers/json/values.h"
#include "client/readers/numbers.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell::cli {
namespace {

Status AddSparseIndex(std::string_view text, v1::SparseVector& sparse) {
  uint32_t index = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &index))
    return InvalidArgument("a sparse index is {}; expected an integer from 0 to {}", Quote(text),
                           UINT32_MAX);
  sparse.add_indices(index);
  return OkStatus();
}

Status AddSparseValue(std::string_view text, v1::SparseVector& sparse) {
  const std::optional<double> value = ParseNumber(text, DecimalMark::kUnknown);
  if (!value) return InvalidArgument("a sparse value is {}; expected a number", Quote(text));
  sparse.add_values(static_cast<float>(*value));
  return OkStatus();
}

Status ReadSparseArrays(json::value object, v1::SparseVector& sparse) {
  for (json::field member : object.get_object()) {
    const std::string_view name = member.unescaped_key();
    if (name != "indices" && name != "values")
      return InvalidArgument("the sparse vector has {}; expected indices and values", Quote(name));
    const auto add_element = name == "indices" ? AddSparseIndex : AddSparseValue;
    for (json::value element : member.value().get_array())
      RETURN_IF_ERROR(add_element(GetToken(element), sparse));
  }
  return OkStatus();
}

// This also accepts the spelling of a Python dict.
Status ReadSparsePairs(std::string_view text, v1::SparseVector& sparse) {
  const std::string spaced = absl::StrReplaceAll({text.data(), text.size()}, {{":", " : "}});
  const std::vector<std::string> tokens =
      absl::StrSplit(spaced, absl::ByAnyChar(" \t\r\n,;{}\"'"), absl::SkipEmpty());
  for (size_t i = 0; i < tokens.size(); i += 3) {
    if (i + 2 >= tokens.size() || tokens[i + 1] != ":") {
      return InvalidArgument("the sparse vector is {}; expected pairs such as 3:0.5 7:1",
                             Quote(text));
    }
    RETURN_IF_ERROR(AddSparseIndex(tokens[i], sparse));
    RETURN_IF_ERROR(AddSparseValue(tokens[i + 2], sparse));
  }
  return OkStatus();
}

}  // namespace

StatusOr<std::string> ParseSparseVector(std::string_view text) {
  v1::SparseVector sparse;
  if (text.contains('[')) {
    thread_local JsonValueParser parser;
    // A Python dict of lists differs from JSON only in its quotes.
    RETURN_IF_ERROR(parser.Parse(
        absl::StrReplaceAll({text.data(), text.size()}, {{"'", "\""}}), [&](json::value value) {
          return value.type() == json::json_type::object
                     ? ReadSparseArrays(value, sparse)
                     : InvalidArgument("the sparse vector is a list; expected indices and values");
        }));
  } else {
    RETURN_IF_ERROR(ReadSparsePairs(text, sparse));
  }
  return sparse.SerializeAsString();
}

}  // namespace nearwell::cli
