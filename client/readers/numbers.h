// Parses numbers as people, spreadsheets and NumPy write them.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace nearwell::cli {

// The character before the fraction. It decides what "1,234" and "1.234" mean.
enum class DecimalMark : uint8_t { kUnknown, kPoint, kComma };

// Returns the only mark under which `text` is a number, or kUnknown if there is not just one.
DecimalMark DetectDecimalMark(std::string_view text);

// Parses a number with the given mark, and perhaps thousands in groups of three. With kUnknown, it
// accepts only what a program would write: a decimal point and no groups.
std::optional<double> ParseNumber(std::string_view text, DecimalMark mark);

// Parses the cells of one column, which all have the same decimal mark. If the mark is unknown at
// first, the first cell that determines it sets it.
class ColumnNumberParser {
 public:
  explicit ColumnNumberParser(DecimalMark mark = DecimalMark::kUnknown) : mark_(mark) {}

  std::optional<double> Parse(std::string_view cell);

  // Returns whether `cell` has a decimal comma, after a cell such as 1.234 was read as having
  // decimals.
  bool IsContradictedBy(std::string_view cell) const {
    return mark_ == DecimalMark::kUnknown && has_read_point_ &&
           DetectDecimalMark(cell) == DecimalMark::kComma;
  }

 private:
  DecimalMark mark_;
  bool has_read_point_ = false;  // If so, a later decimal comma would contradict an earlier value.
};

// Returns whether `text` is a negative number in accounting notation, such as "(1,234.50)".
bool IsBracketedAmount(std::string_view text);

// Returns whether `text` is meant as a bracketed list of numbers, even if it does not parse.
bool IsBracketedList(std::string_view text);

// Replaces `numbers` with a list that is separated by commas, or else by spaces or semicolons. It
// accepts brackets and NumPy's "np.float32(0.5)". For float, it applies IsRoundedInteger().
template <typename Number>
Status ParseNumbers(std::string_view text, std::vector<Number>& numbers);

// Returns whether `value` has the same shortest decimal form after a conversion to float32.
bool RoundTripsAsFloat(double value);

// Returns whether float32 would change `value` by 1 or more, as it would a timestamp. Storing it as
// a coordinate would make distinct values equal.
inline bool IsRoundedInteger(double value) {
  return std::abs(value) > 0x1p24 && std::abs(value) <= 0x1p64 &&
         std::abs(value - static_cast<float>(value)) >= 1 && !RoundTripsAsFloat(value);
}
Status RoundedIntegerError(std::string_view value);

}  // namespace nearwell::cli
