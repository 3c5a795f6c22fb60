#include "client/readers/numbers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fast_float/fast_float.h>

#include <algorithm>
#include <string>

namespace nearwell::cli {
namespace {

[[gnu::always_inline]] inline std::optional<double> ParsePlain(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Returns whether `integer` is written in groups of three digits, as 12,345,678 is.
bool IsGrouped(std::string_view integer, char separator) {
  constexpr size_t kStride = 4;
  if (integer.starts_with('-') || integer.starts_with('+')) integer.remove_prefix(1);
  if (integer.size() < kStride || integer.size() % kStride == 0 || integer[0] == '0') return false;
  for (size_t i = 0; i < integer.size(); ++i) {
    const bool is_boundary = (integer.size() - i) % kStride == 0;
    if (is_boundary ? integer[i] != separator : !absl::ascii_isdigit(integer[i])) return false;
  }
  return true;
}

std::optional<double> ParseLocalized(std::string_view text, char decimal, char thousands) {
  if (text.empty() || (!absl::ascii_isdigit(text.back()) && text.back() != decimal)) {
    return std::nullopt;
  }
  std::string plain(text);
  if (!std::ranges::all_of(text, absl::ascii_isascii)) {
    // Typeset numbers have a minus sign, and no-break spaces between the groups.
    absl::StrReplaceAll({{"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}}, &plain);
    if (plain.contains(' ')) thousands = ' ';
  }
  if (plain.contains(thousands)) {
    const size_t mark = plain.find(decimal);
    if (!IsGrouped(std::string_view(plain).substr(0, mark), thousands) ||
        plain.find(thousands, mark) != plain.npos) {
      return std::nullopt;
    }
    std::erase(plain, thousands);
  }
  if (decimal != '.' && plain.contains('.')) return std::nullopt;
  std::ranges::replace(plain, decimal, '.');
  return ParsePlain(plain);
}

inline const char* SkipSpaces(const char* cursor, const char* end) {
  while (cursor != end && absl::ascii_isspace(*cursor)) ++cursor;
  return cursor;
}

template <typename Append>
bool ParseCommaSeparated(std::string_view list, Append append) {
  for (const char* cursor = list.begin();; ++cursor) {
    cursor = SkipSpaces(cursor, list.end());
    const std::string_view rest(cursor, list.end());
    const bool is_numpy_scalar =
        rest.starts_with('n') && rest.starts_with("np.") && rest.contains('(');
    if (is_numpy_scalar) cursor += rest.find('(') + 1;
    double number = 0;
    const auto [end, error] = fast_float::from_chars(cursor, list.end(), number);
    if (error != std::errc() || (is_numpy_scalar && (end == list.end() || *end != ')')))
      return false;
    append(number);
    cursor = SkipSpaces(is_numpy_scalar ? end + 1 : end, list.end());
    if (cursor == list.end()) return true;
    if (*cursor != ',') return false;
  }
}

template <typename Append>
bool ParseSpaceSeparated(std::string_view list, Append append) {
  const auto is_separator = [](char c) { return c == ';' || absl::ascii_isspace(c); };
  for (const char* cursor = list.begin();
       (cursor = std::find_if_not(cursor, list.end(), is_separator)) != list.end();) {
    const std::string_view word(cursor, std::find_if(cursor, list.end(), is_separator));
    cursor = word.end();
    const std::optional<double> number =
        ParseNumber(word, word.contains(',') ? DecimalMark::kComma : DecimalMark::kUnknown);
    if (!number || word.ends_with(',') || word.starts_with(',')) return false;
    append(*number);
  }
  return true;
}

}  // namespace

DecimalMark DetectDecimalMark(std::string_view text) {
  const bool is_point = ParseNumber(text, DecimalMark::kPoint).has_value();
  if (is_point == ParseNumber(text, DecimalMark::kComma).has_value()) return DecimalMark::kUnknown;
  return is_point ? DecimalMark::kPoint : DecimalMark::kComma;
}

std::optional<double> ParseNumber(std::string_view text, DecimalMark mark) {
  const std::optional<double> plain = ParsePlain(text);
  if (mark == DecimalMark::kComma) {
    return plain && !text.contains('.') ? plain : ParseLocalized(text, ',', '.');
  }
  if (plain || (mark == DecimalMark::kUnknown && text.contains(','))) return plain;
  return ParseLocalized(text, '.', ',');
}

std::optional<double> ColumnNumberParser::Parse(std::string_view cell) {
  // The common case comes first, and needs no further call.
  if (mark_ == DecimalMark::kPoint) {
    if (const std::optional<double> number = ParsePlain(cell)) return number;
  }
  if (mark_ != DecimalMark::kUnknown) return ParseNumber(cell, mark_);
  if (const std::optional<double> number = ParseNumber(cell, mark_)) {
    has_read_point_ = has_read_point_ || cell.contains('.');
    return number;
  }
  const DecimalMark mark = DetectDecimalMark(cell);
  if (mark == DecimalMark::kUnknown || IsContradictedBy(cell)) return std::nullopt;
  mark_ = mark;
  return ParseNumber(cell, mark_);
}

bool IsBracketedAmount(std::string_view text) {
  if (!text.starts_with('(') || !text.ends_with(')')) return false;
  text = text.substr(1, text.size() - 2);
  return ParseNumber(text, DecimalMark::kPoint) || ParseNumber(text, DecimalMark::kComma);
}

bool IsBracketedList(std::string_view text) {
  const bool is_call = text.contains("([") && text.ends_with(')');  // As in "tensor([1., 2.])".
  return (is_call || (text.starts_with('[') && (text.ends_with(']') || text.ends_with("...")))) &&
         text.find_first_of("\"'") == text.npos && std::ranges::any_of(text, absl::ascii_isdigit);
}

template <typename Number>
Status ParseNumbers(std::string_view text, std::vector<Number>& numbers) {
  std::string_view list = Trim(text);
  // A quantizer that is given a batch of one text returns a matrix of one row.
  for (const std::string_view brackets : {"[]", "[]", "()", "{}"}) {
    if (list.starts_with(brackets[0]) && list.ends_with(brackets[1])) {
      list = Trim(list.substr(1, list.size() - 2));
    }
  }
  std::optional<double> rounded;
  const auto append = [&](double number) {
    if (std::is_same_v<Number, float> && IsRoundedInteger(number)) rounded = number;
    numbers.push_back(static_cast<Number>(number));
  };
  numbers.clear();
  if (!ParseCommaSeparated(list, append)) {
    numbers.clear();
    if (!ParseSpaceSeparated(list, append)) {
      return list.contains("...")
                 ? InvalidArgument("the vector {} is truncated; save it with tolist()", Quote(text))
                 : InvalidArgument("{} is not a list of numbers such as 1,2.5,-3", Quote(text));
    }
  }
  return rounded ? RoundedIntegerError(fmt::to_string(*rounded)) : OkStatus();
}

template Status ParseNumbers(std::string_view, std::vector<float>&);
template Status ParseNumbers(std::string_view, std::vector<double>&);

bool RoundTripsAsFloat(double value) {
  return ParsePlain(fmt::to_string(static_cast<float>(value))) == value;
}

Status RoundedIntegerError(std::string_view value) {
  return InvalidArgument(
      "float32 cannot hold {} to the nearest integer; subtract an offset from this coordinate, or "
      "scale it",
      value);
}

}  // namespace nearwell::cli
