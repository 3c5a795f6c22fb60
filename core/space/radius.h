#pragma once

#include <cstdint>

namespace nearwell {

// Returns the fraction with a denominator of at most `max_denominator` that lies within 1e-12 of
// `radius`, or else `radius`. A radius such as 1 - 0.8 thus includes the distance 1/5.
double RoundToFraction(double radius, uint32_t max_denominator);

}  // namespace nearwell
