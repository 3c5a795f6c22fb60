#include "core/space/text/folding.h"

#include <absl/strings/ascii.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace nearwell {
namespace {

using icu::Normalizer2;
using icu::UnicodeString;

using GetNormalizer = const Normalizer2* (*)(UErrorCode&);

// The data is compiled into ICU, so normalization fails only when out of memory.
UnicodeString Normalize(const UnicodeString& text, GetNormalizer get_normalizer) {
  UErrorCode status = U_ZERO_ERROR;
  return get_normalizer(status)->normalize(text, status);
}

// Calls `predicate` with each code point in order, and removes those for which it returns true.
template <typename Predicate>
void EraseCodePoints(UnicodeString& text, Predicate predicate) {
  UnicodeString kept;
  for (int32_t i = 0; i < text.length(); i = text.moveIndex32(i, 1)) {
    if (const UChar32 code_point = text.char32At(i); !predicate(code_point))
      kept.append(code_point);
  }
  text = std::move(kept);
}

// Returns whether `code_point` is a mark that Hebrew or Arabic writers usually omit, or the tatweel
// that stretches an Arabic word. The madda and the hamza are part of a letter.
bool IsVowelPoint(UChar32 code_point) {
  constexpr UChar32 kTatweel = 0x640;
  if (code_point < 0x591 || code_point > 0x6ED || (code_point >= 0x653 && code_point <= 0x655))
    return false;
  return code_point == kTatweel || u_charType(code_point) == U_NON_SPACING_MARK;
}

// Devanagari and kana marks are part of the spelling, so they do not count.
bool IsAccent(UChar32 code_point) {
  return (code_point >= 0x300 && code_point <= 0x36F) ||
         (code_point >= 0x653 && code_point <= 0x655) || IsVowelPoint(code_point) ||
         u_hasBinaryProperty(code_point, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) != 0;
}

// Replaces each occurrence of the code unit letters[i] with replacements[i].
void ReplaceLetters(UnicodeString& text, std::u16string_view letters,
                    std::u16string_view replacements) {
  for (int32_t i = 0; i < text.length(); ++i) {
    if (const size_t index = letters.find(text[i]); index != std::u16string_view::npos)
      text.setCharAt(i, replacements[index]);
  }
}

// Case folding turns the capital dotted I into an i and a combining dot.
void EraseDotsAfterI(UnicodeString& text) {
  constexpr UChar32 kDotAbove = 0x307;
  EraseCodePoints(text, [previous = UChar32{0}](UChar32 code_point) mutable {
    return std::exchange(previous, code_point) == u'i' && code_point == kDotAbove;
  });
}

// Letters with a stroke and the two ligatures have no decomposition, but are often typed as plain
// letters.
void RemoveAccents(UnicodeString& decomposed) {
  EraseCodePoints(decomposed, IsAccent);
  ReplaceLetters(decomposed, u"ØøŁłĐđĦħŦŧı", u"OoLlDdHhTti");
  constexpr std::u16string_view kLigatures = u"ÆæŒœ";
  constexpr std::u16string_view kLetterPairs = u"AEaeOEoe";
  UnicodeString expanded;
  for (int32_t i = 0; i < decomposed.length(); ++i) {
    if (const size_t index = kLigatures.find(decomposed[i]); index != std::u16string_view::npos) {
      expanded.append(kLetterPairs[2 * index]).append(kLetterPairs[2 * index + 1]);
    } else {
      expanded.append(decomposed[i]);
    }
  }
  decomposed = std::move(expanded);
}

// Normalization is quadratic in the number of combining marks on a letter, so this drops those
// beyond kMaxMarkCount, which no real text exceeds.
void EraseExcessMarks(UnicodeString& text) {
  constexpr int kMaxMarkCount = 64;
  if (text.length() <= kMaxMarkCount) return;
  UErrorCode status = U_ZERO_ERROR;
  const Normalizer2& normalizer = *Normalizer2::getNFKCCasefoldInstance(status);
  EraseCodePoints(text, [&, mark_count = 0](UChar32 code_point) mutable {
    mark_count = normalizer.hasBoundaryBefore(code_point) != 0 ? 0 : mark_count + 1;
    return mark_count > kMaxMarkCount;
  });
}

std::string ToUtf8(const UnicodeString& text) {
  std::string bytes;
  text.toUTF8String(bytes);
  return bytes;
}

bool IsComposed(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  return Normalizer2::getNFCInstance(status)->isNormalizedUTF8(text, status) != 0;
}

void AppendCodePoints(std::string_view text, std::u32string& out) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  out.reserve(CountCodePoints(text));
  for (size_t i = 0; i < text.size();) {
    UChar32 code_point = 0;
    // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): the finding is inside the macro.
    U8_NEXT_OR_FFFD(bytes, i, text.size(), code_point);
    out.push_back(code_point);
  }
}

}  // namespace

void Folding::Apply(std::string_view text, std::u32string& out) const {
  if (std::ranges::all_of(text, absl::ascii_isascii)) {
    out.resize(text.size());
    for (size_t i = 0; i < text.size(); ++i) {
      out[i] = static_cast<unsigned char>(letter_case ? absl::ascii_tolower(text[i]) : text[i]);
    }
    return;
  }
  out.clear();
  if (!letter_case && !accents && IsComposed(text)) return AppendCodePoints(text, out);
  UnicodeString string = UnicodeString::fromUTF8(text);
  if (letter_case || accents)
    string =
        Normalize(string, accents ? Normalizer2::getNFKDInstance : Normalizer2::getNFDInstance);
  if (letter_case) string.foldCase();
  if (accents) {
    RemoveAccents(string);
  } else if (letter_case) {
    EraseDotsAfterI(string);
    ReplaceLetters(string, u"ı", u"i");
  }
  string = Normalize(string, Normalizer2::getNFCInstance);
  for (int32_t i = 0; i < string.length(); i += U16_LENGTH(out.back())) {
    out.push_back(string.char32At(i));
  }
}

std::string NormalizeWord(std::string_view word, bool is_turkish) {
  UnicodeString string = UnicodeString::fromUTF8(word);
  EraseExcessMarks(string);
  if (is_turkish) {
    string = Normalize(string, Normalizer2::getNFKCInstance);
    ReplaceLetters(string, u"I", u"ı");
  }
  string = Normalize(string, Normalizer2::getNFKCCasefoldInstance);
  EraseDotsAfterI(string);
  EraseCodePoints(string, IsVowelPoint);
  return ToUtf8(string);
}

std::string FoldWord(std::string_view word, bool accents) {
  UnicodeString string = UnicodeString::fromUTF8(word);
  if (!accents) {
    ReplaceLetters(string, u"ı", u"i");
    return ToUtf8(string);
  }
  string = Normalize(string, Normalizer2::getNFDInstance);
  RemoveAccents(string);
  return ToUtf8(Normalize(string, Normalizer2::getNFCInstance));
}

size_t CountCodePoints(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace nearwell
