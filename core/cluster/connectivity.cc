#include "core/cluster/connectivity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace nearwell {
namespace {

// For n points, the mean threshold is base + slope * ln(n).
struct Fit {
  double dimension;
  double base;
  double slope;
  double deviation;
};

// Dimensions 2 to 8 are from table 1 of Baeza-Yates et al., "Clustering in Metric Spaces with
// Applications to Information Retrieval". The rest are from bench/connectivity.py.
constexpr std::array kMutualFits = std::to_array<Fit>({
    {1, 3.23, 1.26, 1.60},
    {2, 4.341, 0.430, 1.313},
    {3, 3.422, 0.646, 1.744},
    {4, 2.651, 0.924, 2.266},
    {5, 1.859, 1.219, 2.674},
    {6, 0.268, 1.687, 3.092},
    {7, -0.770, 2.019, 3.364},
    {8, -2.453, 2.474, 3.666},
    {10, -4.89, 3.33, 5.72},
    {12, -15.17, 4.97, 6.23},
    {16, -29.01, 7.84, 10.17},
    {24, -37.65, 9.87, 8.13},
    {32, -63.70, 14.79, 13.20},

});

// All rows are from bench/connectivity.py: the paper's table 2 is too low to connect the points.
constexpr std::array kRangeFits = std::to_array<Fit>({
    {1, 0.30, 2.11, 2.70},
    {2, 3.69, 0.87, 1.77},
    {3, -2.89, 2.13, 3.31},
    {4, 0.98, 1.89, 5.50},
    {5, -0.32, 2.47, 6.53},
    {6, -6.68, 3.39, 5.10},
    {7, -16.91, 5.30, 5.70},
    {8, -20.46, 6.03, 9.36},
    {10, -31.07, 8.18, 6.96},
    {12, -40.45, 9.97, 10.03},
    {16, -93.38, 19.02, 23.64},
    {24, -91.04, 19.14, 14.42},
    {32, -121.98, 24.58, 19.60},
});

// Returns the mean threshold plus two standard deviations, interpolated at `dimension`.
uint32_t InterpolateThreshold(std::span<const Fit> fits, double dimension, size_t point_count) {
  const auto count = static_cast<double>(std::max<size_t>(point_count, 1));
  const auto evaluate_fit = [&](const Fit& fit) {
    return fit.base + fit.slope * std::log(count) + 2 * fit.deviation;
  };
  const auto high =
      std::ranges::lower_bound(fits.begin() + 1, fits.end() - 1, dimension, {}, &Fit::dimension);
  const auto low = high - 1;
  const double fraction = (dimension - low->dimension) / (high->dimension - low->dimension);
  const double threshold =
      std::lerp(evaluate_fit(*low), evaluate_fit(*high), std::clamp(fraction, 0.0, 1.0));
  // The fits are invalid for very few points, where they would link every pair.
  return static_cast<uint32_t>(std::clamp(std::ceil(threshold), 1.0, std::sqrt(count)));
}

}  // namespace

uint32_t EstimateConnectingK(double dimension, size_t point_count) {
  return InterpolateThreshold(kMutualFits, dimension, point_count);
}

uint32_t EstimateConnectingDegree(double dimension, size_t point_count) {
  return InterpolateThreshold(kRangeFits, dimension, point_count);
}

}  // namespace nearwell
