#pragma once

#include <string_view>
#include <vector>

namespace nearwell {

// Replaces `words` with the words of UTF-8 `text`, as written and in order.
//
// A word is a run of letters and digits, with their marks and any invisible characters. A point or
// a comma continues it only between digits. A symbol that stands for letters, such as the trade
// mark sign, is a word of its own. If `uses_dictionary` is set, ICU divides further the runs of
// scripts that put no spaces between words.
void SplitWords(std::string_view text, bool uses_dictionary, std::vector<std::string_view>& words);

bool IsAscii(std::string_view text);

}  // namespace nearwell
