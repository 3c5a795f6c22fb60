#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace nearwell {

// Bounds the rounding error of RotateByHadamard(), relative to the norm of the vector. Each of its
// at most 36 steps is orthogonal, and rounds every value once or twice.
inline constexpr double kHadamardRelativeError = 5e-6;

// Returns 1 or -1. Stored sketches depend on these signs.
inline float GetRandomSign(uint32_t index) {
  uint32_t hash = index * 0x9E3779B1U;
  hash = (hash ^ hash >> 15) * 0x85EBCA6BU;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(1.0F) | (hash & 0x80000000U));
}

// Applies a fixed pseudorandom rotation in O(n log n) time. It spreads each value over the others,
// so that no outlier sets a code's step.
void RotateByHadamard(std::span<float> values);

}  // namespace nearwell
