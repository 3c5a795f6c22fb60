#pragma once

#include <absl/strings/ascii.h>

#include <string>
#include <string_view>

namespace nearwell {

// Returns the UTF-8 `text` unchanged if it fits in `max_bytes`. Otherwise truncates it at a
// character boundary and appends "...".
inline std::string TruncateUtf8(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  while (max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return std::string(text.substr(0, max_bytes)).append("...");
}

// Returns `text` without leading and trailing ASCII whitespace.
inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace nearwell
