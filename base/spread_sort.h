#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

namespace nearwell {

// Bucket-sorts `values` by key(value), which must be a finite number. There are dozens of
// equal-width buckets for each value, so even skewed keys need few comparisons.
template <typename T, typename Key = std::identity>
void SpreadSort(std::span<T> values, Key key = {}) {
  constexpr size_t kSmallSortSize = 24;
  const auto get_numeric_key = [&](const T& value) {
    const auto number = std::invoke(key, value);
    if constexpr (std::same_as<decltype(number), const uint64_t>) {
      // Converting all 64 bits at once branches on the highest.
      return 0x1p32 * static_cast<uint32_t>(number >> 32) + static_cast<uint32_t>(number);
    } else {
      return static_cast<double>(number);
    }
  };
  if (values.size() <= kSmallSortSize) return void(std::ranges::sort(values, {}, key));

  double min_key = get_numeric_key(values.front());
  double max_key = min_key;
  for (const T& value : values) {
    min_key = std::min(min_key, get_numeric_key(value));
    max_key = std::max(max_key, get_numeric_key(value));
  }
  // A bucket's number has two digits, and a counting pass orders each.
  const int digit_bits = std::min(static_cast<int>(std::bit_width(values.size())) / 2 + 3, 15);
  const uint32_t radix = 1U << digit_bits;
  double bucket_scale = (radix * radix - 1) / (max_key - min_key);
  if (!std::isfinite(bucket_scale)) bucket_scale = 0;
  const auto get_bucket = [=](const T& value) {
    return static_cast<uint32_t>((get_numeric_key(value) - min_key) * bucket_scale);
  };

  std::vector<uint32_t> offsets(size_t{2} * radix);
  const std::span low_offsets = std::span(offsets).first(radix);
  const std::span high_offsets = std::span(offsets).last(radix);
  for (const T& value : values) {
    const uint32_t bucket = get_bucket(value);
    ++low_offsets[bucket & (radix - 1)];
    ++high_offsets[bucket >> digit_bits];
  }
  for (const std::span counts : {low_offsets, high_offsets})
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0U);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be initialized first.
  const auto buffer = std::make_unique_for_overwrite<T[]>(values.size());
  for (const T& value : values) buffer[low_offsets[get_bucket(value) & (radix - 1)]++] = value;
  for (const T& value : std::span(buffer.get(), values.size()))
    values[high_offsets[get_bucket(value) >> digit_bits]++] = value;

  // Only values of one bucket can still be out of order.
  for (auto end = values.begin();
       (end = std::ranges::is_sorted_until(end, values.end(), {}, key)) != values.end();) {
    const uint32_t bucket = get_bucket(*end);
    auto begin = end;
    while (begin != values.begin() && get_bucket(begin[-1]) == bucket) --begin;
    while (end != values.end() && get_bucket(*end) == bucket) ++end;
    std::ranges::sort(begin, end, {}, key);
  }
}

}  // namespace nearwell
