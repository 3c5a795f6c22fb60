// Parses dates and times, in ISO 8601 form and as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nearwell {

struct Instant {
  int64_t seconds;  // Since 1970-01-01T00:00:00Z.
  uint32_t nanoseconds;
};

// Parses YYYY-MM-DD, optionally followed by a T or a space, hh:mm[:ss[.fraction]] and a zone. No
// zone means UTC, and a date means its midnight.
std::optional<Instant> ParseIsoInstant(std::string_view text);

// Decides what "05/03/2023" means.
enum class DateOrder : uint8_t { kDayFirst, kMonthFirst };

// Returns the ISO 8601 form of a date such as "5/3/2023 2:30 PM", "2023/03/05" or "5 March 2023". A
// year of two digits, which means 1969 to 2068, is accepted only if `allows_short_year` is set.
std::optional<std::string> ConvertToIso(std::string_view text, DateOrder order,
                                        bool allows_short_year = false);

}  // namespace nearwell
