#include "client/readers/column_profile.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "base/dates.h"
#include "base/integers.h"
#include "client/readers/read_options.h"

namespace nearwell::cli {
namespace {

// Returns whether `cell` is a code such as 12E3. Programs write an exponent with a sign, or after a
// fraction.
bool IsCode(std::string_view cell) {
  return std::ranges::any_of(cell, absl::ascii_isalpha) &&
         std::ranges::all_of(cell, absl::ascii_isalnum);
}

}  // namespace

ColumnProfile::ColumnProfile(std::string_view name)
    : name_(name), is_version_(ToLower(name).contains("version")) {}

void ColumnProfile::Add(std::string_view cell, ColumnNumberParser& number_parser) {
  if (is_settled() || IsMissing(cell)) return;
  const bool tests_number = ++cell_count_ <= kSampleSize || (candidates_ & kNumber) != 0;
  unsigned allowed = tests_number ? ClassifyNumber(cell, number_parser) : 0;
  number_count_ += allowed == kNumber ? 1 : 0;
  if (allowed == 0 && (candidates_ & kAnyDate) != 0) allowed = ClassifyDate(cell);
  if (allowed == 0 && ParseBoolean(cell)) allowed = kBoolean;
  if (allowed == 0 && ParseList(cell)) allowed = kList;
  if (candidates_ != 0 && (candidates_ & allowed) == 0) {
    deciding_cell_ = cell;
    was_typed_ = cell_count_ > 1;
  }
  candidates_ &= allowed;
}

unsigned ColumnProfile::ClassifyNumber(std::string_view cell, ColumnNumberParser& number_parser) {
  // A number would lose part of 007, +4930123 or an integer beyond 64 bits.
  if (!absl::ascii_isdigit(cell.back()) || cell[0] == '+' || absl::ascii_isalpha(cell[0]) ||
      HasLeadingZero(cell) || IsCode(cell)) {
    return 0;
  }
  if (IsLargeInteger(cell)) return ParseLargeInteger(cell) ? kNumber : 0;
  const std::optional<double> number = number_parser.Parse(cell);
  // Reading the row reports a change of decimal mark.
  if (!number) return number_parser.IsContradictedBy(cell) ? kNumber : 0;
  if (!std::isfinite(*number)) return 0;

  constexpr size_t kMaxVersionLength = 6;
  const size_t point = cell.size() <= kMaxVersionLength ? cell.find('.') : std::string_view::npos;
  if (point == std::string_view::npos || *number == std::floor(*number)) return kNumber;
  const size_t length = cell.size() - point - 1;
  if (is_version_ && cell.back() == '0') return 0;
  has_single_decimal_ = has_single_decimal_ || length == 1;
  if (padded_number_.empty() && length == 2 && cell.back() == '0') padded_number_ = cell;
  if (length > 2 || fraction_lengths_.try_emplace(*number, length).first->second == length)
    return kNumber;
  has_two_spellings_ = has_two_spellings_ || candidates_ != 0;
  return 0;
}

unsigned ColumnProfile::ClassifyDate(std::string_view cell) {
  if (ParseIsoInstant(cell)) return kAnyDate;
  const auto convert = [&](bool allows_short_year) {
    return std::pair(ConvertToIso(cell, DateOrder::kDayFirst, allows_short_year),
                     ConvertToIso(cell, DateOrder::kMonthFirst, allows_short_year));
  };
  auto [day_first, month_first] = convert(false);
  // With other separators, 1.2.10 is as likely a version or a code.
  const bool has_month_name = std::ranges::any_of(cell.substr(0, 4), absl::ascii_isalpha);
  if (!day_first && !month_first && (cell.contains('/') || has_month_name)) {
    std::tie(day_first, month_first) = convert(true);
    has_short_year_ = has_short_year_ || !has_month_name;
  }
  if (ambiguous_date_.empty() && (day_first != month_first || has_short_year_))
    ambiguous_date_ = cell;
  return (day_first ? unsigned{kDayFirstDate} : 0) | (month_first ? unsigned{kMonthFirstDate} : 0);
}

StatusOr<ColumnType> ColumnProfile::ChooseType(
    const std::function<void(std::string_view)>& on_notice) const {
  const auto report_strings = [&](std::string_view reason) {
    on_notice(fmt::format("{} is read as strings, because {}; override with --type", Quote(name_),
                          reason));
    return ColumnType::kString;
  };
  const bool changes_type = candidates_ == 0 && !stored_type_.empty() && stored_type_ != "string";
  if (changes_type) {
    on_notice(fmt::format("the collection has {}s under {}, and a filter matches only one type",
                          stored_type_, Quote(name_)));
  }
  if (candidates_ == 0 && (was_typed_ || changes_type || 2 * number_count_ >= cell_count_)) {
    return report_strings(fmt::format(
        "it has the cell {}{}", Quote(deciding_cell_),
        has_two_spellings_ ? " and another spelling of a number, as versions have" : ""));
  }
  if (candidates_ == 0 || candidates_ == kAnyType) return ColumnType::kString;
  if (candidates_ == kList) return ColumnType::kList;
  if (candidates_ == kNumber || candidates_ == kBoolean) {
    if (stored_type_ == "string")
      return report_strings("the collection has strings under that name");
    if (has_single_decimal_ && !padded_number_.empty()) {
      on_notice(fmt::format(
          "{} is read as numbers, so {} loses its zero; for versions, give --type {}=string",
          Quote(name_), padded_number_, name_));
    }
    return candidates_ == kNumber ? ColumnType::kNumber : ColumnType::kBoolean;
  }
  if (ambiguous_date_.empty()) return ColumnType::kDate;
  if (candidates_ != kAnyDate && !has_short_year_)
    return candidates_ == kDayFirstDate ? ColumnType::kDayFirstDate : ColumnType::kMonthFirstDate;
  return InvalidArgument(
      "{0} has dates such as {1}, and {3}; give --type {2}=date-dmy, {2}=date-mdy or {2}=string",
      Quote(name_), Quote(ambiguous_date_), name_,
      has_short_year_ ? "a year of two digits could be any of their fields"
                      : "no row shows which field is the day");
}

}  // namespace nearwell::cli
