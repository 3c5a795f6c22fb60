// Finds where JSON values end without parsing them, so that an array of any size can be streamed.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace nearwell::cli {

// Returns the length of the value at the start of `text`, or nullopt if it may continue beyond it.
std::optional<size_t> FindValueEnd(std::string_view text, bool at_end);

// Returns `text` without its leading white space.
std::string_view SkipSpace(std::string_view text);

struct JsonMember {
  std::string_view name;   // It has no quotes, and is not unescaped.
  std::string_view value;  // It is cut off at the end of the text.
};

// Returns the members of the object at the start of `text`, up to the first malformed one.
std::vector<JsonMember> ListMembers(std::string_view text);

}  // namespace nearwell::cli
