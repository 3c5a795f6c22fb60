#include "client/readers/json/values.h"

#include "client/readers/text_buffer.h"

namespace nearwell::cli {

// Wrapping the text in an array lets one code path read bare values and objects, and reveals
// anything that follows the first value.
Status JsonValueParser::Parse(std::string_view text,
                              absl::FunctionRef<Status(json::value)> visit) try {
  wrapped_.assign(1, '[').append(text).push_back(']');
  wrapped_.reserve(wrapped_.size() + simdjson::SIMDJSON_PADDING);
  json::document document = parser_.iterate(wrapped_.data(), wrapped_.size(), wrapped_.capacity());
  size_t value_count = 0;
  for (json::value value : document.get_array()) {
    if (++value_count > 1) break;
    RETURN_IF_ERROR(visit(value));
  }
  if (value_count == 1 && document.current_location().error() == simdjson::OUT_OF_BOUNDS) {
    return OkStatus();
  }
  return InvalidArgument("expected one JSON value, and nothing after it");
} catch (const simdjson::simdjson_error&) {
  RETURN_IF_ERROR(ValidateText(text));
  return InvalidArgument("expected one complete JSON value, but found {}", Quote(text));
}

}  // namespace nearwell::cli
