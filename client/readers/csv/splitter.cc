#include "client/readers/csv/splitter.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "client/readers/text_buffer.h"

namespace nearwell::cli {

CsvSplitter::CsvSplitter(char separator, std::optional<bool> quotes)
    : separator_(separator), quotes_(quotes) {
  for (const unsigned char c : {separator, '\n', '\r'}) ends_cell_[c] = true;
  if (separator == kBlanks) ends_cell_['\t'] = true;
}

bool CsvSplitter::is_blank() const { return std::ranges::all_of(cells_, &std::string_view::empty); }

bool CsvSplitter::Split(std::string_view text, bool at_end) {
  cells_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  line_ends_ = 1;
  quote_error_ = QuoteError::kNone;
  const char* const end = text.end();
  const char* cursor =
      text.begin() + (text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  for (;; ++cursor) {
    while (cursor != end && IsPadding(*cursor)) ++cursor;
    const char* const start = cursor;
    if (cursor != end && *cursor == '"' && quotes_ != false)
      cursor = SplitQuoted(cursor, end, at_end);
    if (cursor == nullptr) return false;
    if (cursor == start) cursor = SplitPlain(cursor, end);
    if (cursor == end || *cursor == '\n' || *cursor == '\r') {
      if (separator_ == kBlanks && cursor == start && cells_.size() > 1) cells_.pop_back();
      break;
    }
  }
  if (end - cursor < 2 && !at_end) return false;
  const size_t ending = std::string_view(cursor, end).starts_with("\r\n") ? 2 : 1;
  bytes_ = std::min<size_t>(cursor - text.begin() + ending, text.size());
  return true;
}

const char* CsvSplitter::SplitPlain(const char* cursor, const char* end) {
  const char* const start = cursor;
  while (cursor != end && !ends_cell_[static_cast<unsigned char>(*cursor)]) ++cursor;
  const char* last = cursor;
  while (last != start && IsPadding(last[-1])) --last;
  cells_.emplace_back(start, last);
  return cursor;
}

const char* CsvSplitter::SplitQuoted(const char* cursor, const char* end, bool at_end) {
  std::string_view rest(cursor + 1, end);
  // Files of word vectors have a lone quote as a word.
  if (separator_ == kBlanks) {
    rest = {rest.begin(), std::find(rest.begin(), end, '\n')};
    if (!rest.contains('"')) return cursor;
  }
  size_t close = rest.find('"');
  bool has_escapes = false;
  for (; close != rest.npos && rest.substr(close).starts_with("\"\"");
       close = rest.find('"', close + 2)) {
    has_escapes = true;
  }
  if (close == rest.npos) {
    // No item is that long, so this is a stray quote and the rows after it can still be read.
    if (!at_end && rest.size() < kMaxRowBytes / 2) return nullptr;
    quote_error_ = QuoteError::kUnclosed;
    return cursor;
  }
  const std::string_view content = rest.substr(0, close);
  const char* after = content.end() + 1;
  while (after != end && separator_ != kBlanks && IsPadding(*after)) ++after;
  const uint64_t line_ends = CountLineEnds(content);
  if (after != end && !ends_cell_[static_cast<unsigned char>(*after)]) {
    if (line_ends > 0) quote_error_ = QuoteError::kUnclosed;
    return cursor;
  }
  // Rows that a stray quote joins hold tabs, unless the table has only one column.
  const bool is_whole_row = cells_.empty() && (after == end || *after != separator_);
  if (line_ends > 0 && separator_ == '\t' && !quotes_ && (is_whole_row || content.contains('\t'))) {
    quote_error_ = QuoteError::kAmbiguous;
    return cursor;
  }
  line_ends_ += line_ends;
  cells_.push_back(has_escapes ? unescaped_.emplace_back(absl::StrReplaceAll(
                                     {content.data(), content.size()}, {{"\"\"", "\""}}))
                               : content);
  return after;
}

}  // namespace nearwell::cli
