#pragma once

#include <string_view>

namespace nearwell {

// Returns the function words of the Snowball `language`, separated by spaces, or an empty string if
// it has no list. Changing a list changes distances, and needs a new kSegmentLayout.
std::string_view GetStopWords(std::string_view language);

}  // namespace nearwell
