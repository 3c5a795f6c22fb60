#include "core/index/gnat/range_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/search/index.h"

namespace nearwell {
namespace {

constexpr double kUnbounded = 255;
// The margin, in quantization steps, covers triangle-inequality violations due to rounding.
constexpr double kMargin = 1e-6;
// Rows are padded to a multiple of this, so that their loops vectorise with no remainder.
constexpr size_t kRowBytes = 16;

uint8_t QuantizeDown(double distance, double step) {
  return static_cast<uint8_t>(std::clamp(distance / step - kMargin, 0.0, kUnbounded));
}

uint8_t QuantizeUp(double distance, double step) {
  return static_cast<uint8_t>(std::clamp(distance / step + kMargin + 1, 0.0, kUnbounded));
}

// Returns the quantization step. Upper bounds above about 4 times the median saturate to
// kUnbounded, so that outliers do not coarsen the step.
double ChooseStep(std::span<const Interval> ranges) {
  std::vector<double> upper_bounds;
  for (const Interval& range : ranges) {
    if (range.upper > 0 && range.upper < kInfinity) upper_bounds.push_back(range.upper);
  }
  if (upper_bounds.empty()) return 1;
  const auto median = upper_bounds.begin() + std::ssize(upper_bounds) / 2;
  std::ranges::nth_element(upper_bounds, median);
  return std::min(std::ranges::max(upper_bounds), 4 * *median) / (kUnbounded - 2);
}

}  // namespace

std::string EncodeRanges(std::span<const Interval> ranges, size_t arity) {
  const double step = ChooseStep(ranges);
  const size_t stride = RoundUp(arity, kRowBytes);
  std::vector<uint8_t> rows(2 * arity * stride);
  for (size_t centre = 0; centre < arity; ++centre) {
    for (size_t child = 0; child < arity; ++child) {
      const Interval& range = ranges[centre * arity + child];
      rows[2 * centre * stride + child] = QuantizeDown(range.lower, step);
      rows[(2 * centre + 1) * stride + child] = QuantizeUp(range.upper, step);
    }
  }
  return std::string(AsBytes(std::array{step})).append(AsBytes(rows));
}

void ComputeChildBounds(std::string_view table, std::span<const Interval> centres, float* bounds) {
  const auto step = LoadUnaligned<double>(table.data());
  const size_t stride = RoundUp(centres.size(), kRowBytes);
  const uint8_t* lows = AsSpan<uint8_t>(table.substr(sizeof(step))).data();
  const auto saturating_subtract = [](uint8_t minuend, uint8_t subtrahend) -> uint8_t {
    return std::max(minuend, subtrahend) - subtrahend;
  };
  std::array<uint8_t, kMaxArity> gaps{};
  for (const Interval& centre : centres) {
    const uint8_t* const highs = lows + stride;
    const uint8_t query_lower = QuantizeDown(centre.lower, step);
    const uint8_t query_upper = QuantizeUp(centre.upper, step);
    for (size_t child = 0; child < stride; ++child) {
      gaps[child] = std::max(gaps[child], std::max(saturating_subtract(lows[child], query_upper),
                                                   saturating_subtract(query_lower, highs[child])));
    }
    lows += 2 * stride;
  }
  for (size_t child = 0; child < centres.size(); ++child) {
    bounds[child] = FloorToFloat(gaps[child] * step);
  }
}

}  // namespace nearwell
