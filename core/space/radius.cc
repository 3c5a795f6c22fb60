#include "core/space/radius.h"

#include <cmath>
#include <utility>

namespace nearwell {

// Any fraction within kTolerance, at these denominators, is a convergent of the continued fraction
// of `radius`, so only convergents are tested.
double RoundToFraction(double radius, uint32_t max_denominator) {
  constexpr double kTolerance = 1e-12;
  double numerator = 1;
  double denominator = 0;
  double previous_numerator = 0;
  double previous_denominator = 1;
  for (double remainder = radius; std::isfinite(remainder);) {
    const double term = std::floor(remainder);
    previous_numerator = std::exchange(numerator, term * numerator + previous_numerator);
    previous_denominator = std::exchange(denominator, term * denominator + previous_denominator);
    if (denominator > max_denominator) break;
    if (std::abs(numerator / denominator - radius) <= kTolerance) return numerator / denominator;
    remainder = 1 / (remainder - term);
  }
  return radius;
}

}  // namespace nearwell
