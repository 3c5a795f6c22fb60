// Scalar quantization of points, and the SIMD kernels that encode and compare the codes.
//
// A code represents the point step * code. Its error is the distance from that point to the
// original. By the triangle inequality, for any two encoded points,
//   |distance between the codes - distance between the points| <= error + error.
//
// A low-bit code has a large error e, for which a second bound is often tighter. Its step is fitted
// so that its point p and the original r satisfy <p, r - p> >= 0. For any point s, therefore,
//   |s - r|^2 = |s - p|^2 - 2 <s, r - p> + 2 <p, r - p> + |r - p|^2 >= |s - p|^2 - 2 |s| e.
//
// Under weights w of at least 1, a query s is encoded as c, the code of w * s. That represents the
// point c / w, whose weighted distance from s is at most the code's error. Its weighted squared
// distance from an item's point p needs only a plain dot product:
//   sum(c^2 / w) - 2 <c, p> + sum(w * p^2).
#pragma once

#include <cstdint>
#include <span>

#include "core/space/vector/panel_matrix.h"

namespace nearwell {

struct CodeSummary {
  float step;
  float error;
  int32_t sum_of_squares;
};

inline constexpr float kMaxCode = 127;
// Two products of this with an unsigned byte fit in 16 bits.
inline constexpr float kMaxShortCode = 64;
// This minimum prevents underflow in steps and their squares.
inline constexpr float kMinStep = 1e-18F;

// In the following functions, `values` must be zero-padded to a multiple of kLanes.
float FindMaxAbs(std::span<const float> values);
// No magnitude in `values` may exceed kMaxCode * step.
CodeSummary Quantize(std::span<const float> values, float step, int8_t* code);
// The norm of `values` may not exceed 32,000 * step.
CodeSummary Quantize(std::span<const float> values, float step, int16_t* code);
// Returns the dot product of `query` with `code`, modulo 2^32.
uint32_t Dot(std::span<const int16_t> query, const uint8_t* code);
// Writes the dot product of `query` with each of `codes` to `dots`. No magnitude in `query` may
// exceed kMaxShortCode. It is zero-padded to a multiple of kCacheLineBytes, and that much of each
// code is read.
void ComputeDots(std::span<const int8_t> query, std::span<const uint8_t* const> codes,
                 int32_t* dots);

// Returns sum(c^2 / w), where c is `step` * `code` and w is `weights`, which may end in zeros.
float ComputeWeightedQueryNorm(const int8_t* code, float step, std::span<const float> weights);

// Writes (image - origin) * scale to `out`, and returns its squared norm.
double CenterAndScale(std::span<const double> image, const double* origin, double scale,
                      float* out);

// Quantizes the first `width` of `values` to `bits` bits each, 2 or 4, with the step that fits
// best. Level u represents step * (2 * u + 1 - 2^bits), and extreme values are clipped. The step of
// the result has only the precision of a bfloat16.
CodeSummary QuantizeToLevels(std::span<const float> values, size_t width, int bits,
                             uint8_t* levels);

}  // namespace nearwell
