#pragma once

#include <cstddef>
#include <limits>

namespace nearwell {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr size_t DivideRoundingUp(size_t value, size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr size_t RoundUp(size_t value, size_t multiple) {
  return DivideRoundingUp(value, multiple) * multiple;
}

template <typename T>
constexpr T Square(T value) {
  return value * value;
}

}  // namespace nearwell
