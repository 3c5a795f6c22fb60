#include "client/readers/json/outline.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace nearwell::cli {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Returns the offset of the quote that closes the string which opens at `offset`.
size_t FindClosingQuote(std::string_view text, size_t offset) {
  while ((offset = text.find('"', offset + 1)) != kNotFound) {
    const size_t backslashes = offset - 1 - text.find_last_not_of('\\', offset - 1);
    if (backslashes % 2 == 0) break;
  }
  return offset;
}

}  // namespace

std::string_view SkipSpace(std::string_view text) {
  return {std::ranges::find_if_not(text, absl::ascii_isspace), text.end()};
}

std::optional<size_t> FindValueEnd(std::string_view text, bool at_end) {
  if (!text.starts_with('"') && !text.starts_with('{') && !text.starts_with('[')) {
    const size_t end = text.find_first_of(" \t\r\n,]}", 1);
    return end != kNotFound || at_end ? std::optional(std::min(end, text.size())) : std::nullopt;
  }
  size_t depth = 0;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    // Brackets and braces differ in this one bit.
    const char c = static_cast<char>(text[offset] | 0x20);
    if (c == '{') {
      ++depth;
    } else if (c == '}') {
      if (--depth == 0) return offset + 1;
    } else if (text[offset] == '"') {
      offset = FindClosingQuote(text, offset);
      if (offset == kNotFound) break;
      if (depth == 0) return offset + 1;
    }
  }
  return std::nullopt;
}

std::vector<JsonMember> ListMembers(std::string_view text) {
  std::vector<JsonMember> members;
  const auto take_value = [&] {
    text = SkipSpace(text.substr(1));
    const std::string_view value = text.substr(0, FindValueEnd(text, true).value_or(kNotFound));
    text = SkipSpace(text.substr(value.size()));
    return value;
  };
  do {
    const std::string_view name = take_value();
    if (name.size() < 2 || !text.starts_with(':')) break;
    members.push_back({name.substr(1, name.size() - 2), take_value()});
  } while (text.starts_with(','));
  return members;
}

}  // namespace nearwell::cli
