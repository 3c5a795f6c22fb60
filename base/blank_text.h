// This is header-only, so that only its users link ICU, and not the C++ client.
#pragma once

#include <absl/strings/ascii.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <functional>
#include <string_view>

namespace nearwell {

// Returns the code point of UTF-8 `text` at `offset`, which it advances.
inline UChar32 DecodeCodePoint(std::string_view text, size_t& offset) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 code_point = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): the increments are within ICU's macro.
  U8_NEXT_OR_FFFD(bytes, offset, text.size(), code_point);
  return code_point;
}

template <typename Predicate>
bool AllCodePoints(std::string_view text, Predicate predicate) {
  for (size_t offset = 0; offset < text.size();) {
    if (!predicate(DecodeCodePoint(text, offset))) return false;
  }
  return true;
}

// Symbols such as U+2122, the trade mark sign, normalize to letters.
inline bool NormalizesToAlphanumeric(UChar32 code_point) {
  UErrorCode status = U_ZERO_ERROR;
  icu::UnicodeString mapping;
  if (icu::Normalizer2::getNFKCCasefoldInstance(status)->getDecomposition(code_point, mapping) == 0)
    return u_isalnum(code_point) != 0;
  for (int32_t i = 0; i < mapping.length(); ++i) {
    if (u_isalnum(mapping.char32At(i)) != 0) return true;
  }
  return false;
}

// Returns whether the UTF-8 `text` has no letter or digit after NFKC normalization, so that no
// analyzer finds a term in it.
inline bool IsWordless(std::string_view text) {
  return AllCodePoints(text, std::not_fn(NormalizesToAlphanumeric));
}

// Returns whether the UTF-8 `text` has only white space and default-ignorable characters.
inline bool IsBlankText(std::string_view text) {
  if (!text.empty() && absl::ascii_isgraph(text.front())) return false;
  return AllCodePoints(text, [](UChar32 code_point) {
    return u_isUWhiteSpace(code_point) != 0 ||
           u_hasBinaryProperty(code_point, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) != 0;
  });
}

}  // namespace nearwell
