// Distance kernels over original values, accumulated in double. Each adds its terms in a fixed
// order, so results are bit-identical on every processor. Arguments must have equal lengths.
#pragma once

#include <cstdint>
#include <span>

namespace nearwell {

double SquaredNorm(std::span<const float> a);
double L1(std::span<const float> a, std::span<const float> b);
double SquaredL2(std::span<const float> a, std::span<const float> b);
double WeightedSquaredL2(std::span<const float> a, std::span<const float> b,
                         std::span<const double> weights);
double Dot(std::span<const double> a, std::span<const double> b);
double InnerProduct(std::span<const float> a, std::span<const float> b);

// Converts as many finite float16 values as `out` holds.
void WidenFloat16(const uint16_t* halves, std::span<float> out);

// Writes `a` divided by its maximum absolute value to `out`. Exact positive multiples of a vector
// give identical output.
void ScaleByMaxAbs(std::span<const float> a, double* out);
// Writes the unit vector in the direction of `a`, which must be nonzero, to `out`. Exact positive
// multiples of a vector give identical output.
void Normalize(std::span<const float> a, double* out);
// Returns 1 - cosine for two results of Normalize().
double UnitCosineDistance(std::span<const double> a, std::span<const double> b);

}  // namespace nearwell
