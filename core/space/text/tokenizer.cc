#include "core/space/text/tokenizer.h"

#include <absl/container/fixed_array.h>
#include <absl/strings/ascii.h>
#include <unicode/brkiter.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <array>
#include <memory>
#include <utility>

#include "base/blank_text.h"

namespace nearwell {
namespace {

// Thai is the first script that needs a dictionary.
constexpr UChar32 kFirstDictionaryCodePoint = 0xE00;

bool IsLetterOrDigit(UChar32 code_point) {
  return (U_GET_GC_MASK(code_point) & (U_GC_L_MASK | U_GC_N_MASK)) != 0;
}

bool IsMarkOrInvisible(UChar32 code_point) {
  constexpr UChar32 kZeroWidthSpace = 0x200B;
  return (U_GET_GC_MASK(code_point) & U_GC_M_MASK) != 0 ||
         (u_hasBinaryProperty(code_point, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) != 0 &&
          code_point != kZeroWidthSpace);
}

constexpr std::array<uint8_t, 256> kIsRunByte = [] {
  std::array<uint8_t, 256> table{};
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    table[byte] = byte >= 0x80 || is_letter || (byte >= '0' && byte <= '9') ? 1 : 0;
  }
  return table;
}();

// `offset` must be neither the first nor the last of `text`.
bool IsInsideNumber(std::string_view text, size_t offset) {
  return (text[offset] == '.' || text[offset] == ',') && absl::ascii_isdigit(text[offset - 1]) &&
         absl::ascii_isdigit(text[offset + 1]);
}

// Calls `visit` with each run of `text` between ASCII separators.
template <typename Visit>
void ForEachRun(std::string_view text, Visit visit) {
  // These are the offsets at which runs begin and end, in turn. The lengths of words are
  // unpredictable, so the loop that collects them has no branch.
  absl::FixedArray<uint32_t, 1024> edges(text.size() + 1);
  size_t edge_count = 0;
  uint8_t was_run_byte = 0;
  for (uint32_t offset = 0; offset < text.size(); ++offset) {
    const uint8_t is_run_byte = kIsRunByte[static_cast<uint8_t>(text[offset])];
    edges[edge_count] = offset;
    edge_count += is_run_byte ^ std::exchange(was_run_byte, is_run_byte);
  }
  edges[edge_count] = static_cast<uint32_t>(text.size());
  for (size_t i = 0; i < edge_count; i += 2) {
    const size_t begin = edges[i];
    while (i + 2 < edge_count && IsInsideNumber(text, edges[i + 1])) i += 2;
    visit(std::string_view(text.data() + begin, edges[i + 1] - begin));
  }
}

void SplitByDictionary(std::string_view run, std::vector<std::string_view>& words) {
  // The data is compiled into ICU, so these calls fail only when out of memory.
  UErrorCode status = U_ZERO_ERROR;
  thread_local const std::unique_ptr<icu::BreakIterator> kBreakIterator(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  UText text = UTEXT_INITIALIZER;
  kBreakIterator->setText(utext_openUTF8(&text, run.data(), std::ssize(run), &status), status);
  for (int32_t begin = 0, end = kBreakIterator->next(); end != icu::BreakIterator::DONE;
       begin = std::exchange(end, kBreakIterator->next())) {
    words.push_back(run.substr(begin, end - begin));
  }
  utext_close(&text);
}

// Appends the words of `run`, whose ASCII characters all belong to words.
void SplitRun(std::string_view run, bool uses_dictionary, std::vector<std::string_view>& words) {
  size_t word_begin = 0;
  bool needs_dictionary = false;
  const auto append_word = [&](size_t word_end) {
    const std::string_view word = run.substr(word_begin, word_end - word_begin);
    if (std::exchange(needs_dictionary, false)) return SplitByDictionary(word, words);
    if (!word.empty()) words.push_back(word);
  };
  for (size_t begin = 0, end = 0; begin < run.size(); begin = end) {
    const UChar32 code_point = DecodeCodePoint(run, end);
    if (code_point < 0x80 || IsLetterOrDigit(code_point)) {
      needs_dictionary |=
          uses_dictionary && code_point >= kFirstDictionaryCodePoint && u_isalpha(code_point) != 0;
    } else if (begin == word_begin || !IsMarkOrInvisible(code_point)) {
      append_word(begin);
      if (NormalizesToAlphanumeric(code_point)) words.push_back(run.substr(begin, end - begin));
      word_begin = end;
    }
  }
  append_word(run.size());
}

}  // namespace

void SplitWords(std::string_view text, bool uses_dictionary, std::vector<std::string_view>& words) {
  words.clear();
  if (IsAscii(text)) return ForEachRun(text, [&](std::string_view run) { words.push_back(run); });
  ForEachRun(text, [&](std::string_view run) { SplitRun(run, uses_dictionary, words); });
}

bool IsAscii(std::string_view text) {
  uint8_t all_bits = 0;
  for (const char byte : text) all_bits |= byte;
  return all_bits < 0x80;
}

}  // namespace nearwell
