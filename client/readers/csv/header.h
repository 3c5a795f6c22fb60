#pragma once

#include <array>

#include "client/readers/csv/sample.h"

namespace nearwell::cli {

// Where a table starts. Any lines of the sample before that are its title.
struct TableStart {
  size_t line;  // An index into CsvSample::lines.
  bool is_header;
  // Whether the expected column names or the options determine this.
  bool is_certain;
};

// Returns the index of the line that names the column of objects or of ids, if there is one.
std::optional<size_t> FindNamedHeader(const CsvSample& sample, const ReadOptions& options);

// The sample must have a line. Fails if nothing shows whether the first row is a header.
StatusOr<TableStart> FindTableStart(const CsvSample& sample, const ReadOptions& options);

// Recognizes the header of a second table in a concatenation of files.
class RepeatedHeaderMatcher {
 public:
  // A header of one column, or of only numbers, never matches, since a row could equal it.
  explicit RepeatedHeaderMatcher(std::vector<std::string> header);

  // Returns whether the non-empty `cells` are the header's names, in any order.
  bool Matches(std::span<const std::string_view> cells) const {
    return is_initial_[GetInitial(cells[0])] && IsPermutation(cells);
  }

 private:
  static uint8_t GetInitial(std::string_view cell) { return cell.empty() ? 0 : cell[0]; }
  bool IsPermutation(std::span<const std::string_view> cells) const;

  std::vector<std::string> sorted_names_;
  // These rule out most rows cheaply: the first bytes of the names, and a name that is no number.
  std::array<bool, 256> is_initial_{};
  std::string textual_name_;
};

}  // namespace nearwell::cli
