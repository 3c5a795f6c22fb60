// Removes the differences between spellings that a metric ignores.
#pragma once

#include <string>
#include <string_view>

namespace nearwell {

// Selects the differences between texts that a collection ignores, in addition to those that NFC
// normalization removes.
struct Folding {
  // This also equates the dotted and the dotless i, whose capitals depend on the language.
  bool letter_case = false;
  // This also covers vowel points, ligatures, compatibility forms and invisible characters.
  bool accents = false;

  // Replaces `out` with the normalized and folded code points of UTF-8 `text`.
  void Apply(std::string_view text, std::u32string& out) const;
};

// The stemmer compares words under this folding.
inline constexpr Folding kFullFolding = {.letter_case = true, .accents = true};

// An analyzer folds a word in two steps, because a stemmer needs the letters that the second
// removes.

// Returns `word` in NFKC and in lower case, without invisible characters and vowel points. If
// `is_turkish` is set, I is the capital of the dotless i.
std::string NormalizeWord(std::string_view word, bool is_turkish);
// Equates the two forms of i in a normalized `word`, and removes its accents if `accents` is set.
std::string FoldWord(std::string_view word, bool accents);

// `text` must be valid UTF-8.
size_t CountCodePoints(std::string_view text);

}  // namespace nearwell
