#include "base/dates.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace nearwell {
namespace {

// Consumes text from the left. After any mismatch, ok() is false.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : remaining_(text) {}

  bool ok() const { return ok_; }
  std::string_view remaining() const { return remaining_; }

  // Consumes the next character if it is one of `characters`.
  bool Consume(std::string_view characters) {
    if (remaining_.empty() || !characters.contains(remaining_.front())) return false;
    remaining_.remove_prefix(1);
    return true;
  }
  void Expect(std::string_view characters) { ok_ = Consume(characters) && ok_; }

  template <typename Predicate>
  std::string_view ConsumeWhile(Predicate predicate) {
    const std::string_view prefix(remaining_.begin(),
                                  std::ranges::find_if_not(remaining_, predicate));
    remaining_.remove_prefix(prefix.size());
    return prefix;
  }

  // Reads `min_digits` to `max_digits` digits, whose value must not exceed `max_value`.
  int ReadNumber(size_t min_digits, size_t max_digits, int max_value) {
    int value = 0;
    size_t count = 0;
    for (;
         count < std::min(max_digits, remaining_.size()) && absl::ascii_isdigit(remaining_[count]);
         ++count) {
      value = 10 * value + (remaining_[count] - '0');
    }
    remaining_.remove_prefix(count);
    ok_ = ok_ && count >= min_digits && value <= max_value;
    return value;
  }

 private:
  std::string_view remaining_;
  bool ok_ = true;
};

// Reads the digits after a decimal mark. Those beyond a nanosecond are dropped.
uint32_t ReadNanoseconds(DateScanner& scanner) {
  uint32_t unit = 100'000'000;
  uint32_t nanoseconds = unit * scanner.ReadNumber(1, 1, 9);
  for (const char digit : scanner.ConsumeWhile(absl::ascii_isdigit))
    nanoseconds += (unit /= 10) * (digit - '0');
  return nanoseconds;
}

// Returns the offset from UTC in seconds, which is 0 if there is no zone.
int ReadZoneOffset(DateScanner& scanner) {
  if (scanner.Consume("Zz")) return 0;
  const int sign = scanner.Consume("-") ? -1 : 1;
  if (sign > 0 && !scanner.Consume("+")) return 0;
  int minutes = 60 * scanner.ReadNumber(2, 2, 23);
  if (scanner.Consume(":") || !scanner.remaining().empty()) minutes += scanner.ReadNumber(2, 2, 59);
  return 60 * sign * minutes;
}

// One of the three fields of a date.
struct DateField {
  int value;
  size_t digit_count;  // 0 for the name of a month.
};

std::optional<DateField> ReadDateField(DateScanner& scanner) {
  constexpr std::array kMonths = {"january",   "february", "march",    "april",
                                  "may",       "june",     "july",     "august",
                                  "september", "october",  "november", "december"};
  if (const std::string_view digits = scanner.ConsumeWhile(absl::ascii_isdigit); !digits.empty()) {
    if (digits.size() == 3 || digits.size() > 4) return std::nullopt;
    return DateField{DateScanner(digits).ReadNumber(1, 4, 9999), digits.size()};
  }
  const std::string_view name = scanner.ConsumeWhile(absl::ascii_isalpha);
  const auto* const month = std::ranges::find_if(kMonths, [&](const char* full_name) {
    return name.size() >= 3 && absl::StartsWithIgnoreCase(full_name, {name.data(), name.size()});
  });
  if (month == kMonths.end()) return std::nullopt;
  return DateField{static_cast<int>(month - kMonths.begin()) + 1, 0};
}

// Converts the text after a date, such as " 2:30 PM", to its ISO 8601 form.
std::optional<std::string> ConvertTime(DateScanner& scanner) {
  if (scanner.remaining().empty()) return "";
  const auto is_space = [](char c) { return c == ' '; };
  scanner.Expect("T, ");
  scanner.ConsumeWhile(is_space);
  int hour = scanner.ReadNumber(1, 2, 23);
  const std::string_view minutes_onwards =
      scanner.ConsumeWhile([](char c) { return absl::ascii_isdigit(c) || c == ':' || c == '.'; });
  scanner.ConsumeWhile(is_space);
  std::string zone = absl::AsciiStrToUpper(std::string(scanner.remaining()));
  if (hour <= 12 && (zone == "AM" || zone == "PM")) {
    hour = hour % 12 + (zone == "PM" ? 12 : 0);
    zone.clear();
  }
  if (!scanner.ok()) return std::nullopt;
  return fmt::format("T{:02}{}{}", hour, minutes_onwards,
                     zone == "UTC" || zone == "GMT" ? "Z" : zone);
}

}  // namespace

std::optional<Instant> ParseIsoInstant(std::string_view text) {
  if (text.size() < 10 || text[4] != '-') return std::nullopt;
  DateScanner scanner(text);
  const std::chrono::year year(scanner.ReadNumber(4, 4, 9999));
  scanner.Expect("-");
  const int month = scanner.ReadNumber(2, 2, 12);
  scanner.Expect("-");
  const std::chrono::year_month_day date = year / month / scanner.ReadNumber(2, 2, 31);
  if (!scanner.ok() || !date.ok()) return std::nullopt;
  Instant instant{std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count(),
                  0};
  if (scanner.Consume("Tt ")) {
    instant.seconds += int64_t{3600} * scanner.ReadNumber(2, 2, 23);
    scanner.Expect(":");
    instant.seconds += int64_t{60} * scanner.ReadNumber(2, 2, 59);
    if (scanner.Consume(":")) {
      instant.seconds += scanner.ReadNumber(2, 2, 60);
      if (scanner.Consume(".,")) instant.nanoseconds = ReadNanoseconds(scanner);
    }
    instant.seconds -= ReadZoneOffset(scanner);
  }
  return scanner.ok() && scanner.remaining().empty() ? std::optional(instant) : std::nullopt;
}

std::optional<std::string> ConvertToIso(std::string_view text, DateOrder order,
                                        bool allows_short_year) {
  DateScanner scanner(text);
  std::array<DateField, 3> fields{};
  std::array<std::string_view, 2> separators;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::optional<DateField> field = ReadDateField(scanner);
    if (!field) return std::nullopt;
    fields[i] = *field;
    if (i == separators.size()) break;
    separators[i] =
        scanner.ConsumeWhile([](char c) { return std::string_view(" ,./-").contains(c); });
  }
  const bool has_month_name = fields[0].digit_count == 0 || fields[1].digit_count == 0;
  if (!has_month_name &&
      (separators[0] != separators[1] || separators[0].find_first_of("./-") != 0))
    return std::nullopt;

  auto [day, month, year] = fields;
  if (day.digit_count == 4) {
    std::swap(day, year);
  } else if (has_month_name ? day.digit_count == 0 : order == DateOrder::kMonthFirst) {
    std::swap(day, month);
  }
  if (year.digit_count == 2 && allows_short_year)
    year = {year.value + (year.value < 69 ? 2000 : 1900), 4};
  const std::optional<std::string> time = ConvertTime(scanner);
  if (year.digit_count != 4 || day.digit_count == 0 || !time) return std::nullopt;
  std::string iso = fmt::format("{:04}-{:02}-{:02}{}", year.value, month.value, day.value, *time);
  return ParseIsoInstant(iso) ? std::optional(std::move(iso)) : std::nullopt;
}

}  // namespace nearwell
