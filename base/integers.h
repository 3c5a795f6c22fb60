#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nearwell {

// Returns whether `number` has a redundant leading zero: true for 007 or -01.5, false for 0 or 0.5.
inline bool HasLeadingZero(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  return number.size() > 1 && number[0] == '0' && number[1] >= '0' && number[1] <= '9';
}

// Returns whether `number` is an integer whose magnitude exceeds 2^53, above which a double cannot
// represent every integer.
inline bool IsLargeInteger(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
  return !number.empty() && end == number.end() &&
         (error != std::errc() || value > uint64_t{1} << 53);
}

__extension__ using Int128 = __int128;

// Returns the value of `number` if it is a signed or unsigned 64-bit integer beyond 2^53, with no
// leading zero. Attributes hold such integers as strings.
inline std::optional<Int128> ParseLargeInteger(std::string_view number) {
  constexpr size_t kMinDigits = 16;
  if (number.size() < kMinDigits || HasLeadingZero(number)) return std::nullopt;
  const bool is_negative = number.starts_with('-');
  uint64_t magnitude = 0;
  const auto [end, error] =
      std::from_chars(number.begin() + (is_negative ? 1 : 0), number.end(), magnitude);
  if (error != std::errc() || end != number.end() || magnitude <= uint64_t{1} << 53 ||
      (is_negative && magnitude > uint64_t{1} << 63)) {
    return std::nullopt;
  }
  return is_negative ? -Int128{magnitude} : Int128{magnitude};
}

}  // namespace nearwell
