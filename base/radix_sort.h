#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>

namespace nearwell {

// Stably sorts `from` by the low `key_bits` bits of key(value), least significant digit first. `to`
// is scratch of the same size. Returns whichever of the two holds the result.
template <int kDigitBits, typename T, typename Key>
std::span<T> RadixSort(std::span<T> from, std::span<T> to, int key_bits, Key key) {
  for (int shift = 0; shift < key_bits; shift += kDigitBits, std::swap(from, to)) {
    std::array<uint32_t, 1 << kDigitBits> offsets{};
    const auto get_digit = [&](const T& value) {
      return (std::invoke(key, value) >> shift) % offsets.size();
    };
    for (const T& value : from) ++offsets[get_digit(value)];
    std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
    for (const T& value : from) to[offsets[get_digit(value)]++] = value;
  }
  return from;
}

}  // namespace nearwell
