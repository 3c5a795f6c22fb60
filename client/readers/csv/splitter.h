#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace nearwell::cli {

// The separator of a file with one column, and of one whose columns have blanks between them.
inline constexpr char kNoSeparator = '\n';
inline constexpr char kBlanks = ' ';

// Splits rows into cells, in place. Beyond RFC 4180, it drops the blanks around a cell, and takes a
// quote that does not enclose a whole cell as text: `5" nail`, `"Hi" she said`. libcsv either
// refuses such a row or swallows the rows that follow it.
class CsvSplitter {
 public:
  enum class QuoteError : uint8_t {
    kNone,
    kUnclosed,
    // A quoted cell spans both tabs and lines. Many programs write TSV without quoting, so the two
    // quotes may belong to different rows.
    kAmbiguous,
  };

  // `quotes` says whether a quote can enclose a cell. If it is unset, one can unless kAmbiguous.
  CsvSplitter(char separator, std::optional<bool> quotes);

  // Splits the row at the start of `text`. Returns false if it may continue beyond `text`.
  bool Split(std::string_view text, bool at_end);

  // The cells are valid while the text is, and until the next call to Split().
  const std::vector<std::string_view>& cells() const { return cells_; }
  bool is_blank() const;
  // The size of the row, including its line end.
  size_t bytes() const { return bytes_; }
  uint64_t line_ends() const { return line_ends_; }
  // After an error, the row ends with its line.
  QuoteError quote_error() const { return quote_error_; }

 private:
  bool IsPadding(char c) const { return c == ' ' || (c == '\t' && separator_ != '\t'); }
  // Each returns the end of the cell. SplitQuoted() returns `cursor` if the quote is only text, and
  // null if more text is needed to tell.
  const char* SplitPlain(const char* cursor, const char* end);
  const char* SplitQuoted(const char* cursor, const char* end, bool at_end);

  char separator_;
  std::optional<bool> quotes_;
  std::array<bool, 256> ends_cell_{};
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;
  size_t bytes_ = 0;
  uint64_t line_ends_ = 0;
  QuoteError quote_error_ = QuoteError::kNone;
};

}  // namespace nearwell::cli
