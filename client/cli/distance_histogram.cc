#include "client/cli/distance_histogram.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace nearwell::cli {
namespace {

// Returns the least of 1, 2 and 5 times a power of ten that is at least `width`.
double RoundBinWidth(double width) {
  const double power = std::pow(10, std::floor(std::log10(width)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= width) return factor * power;
  }
  return 10 * power;
}

}  // namespace

std::string FormatBar(double value, double max_value) {
  constexpr double kMaxBarWidth = 40;
  const auto width = static_cast<size_t>(std::lround(kMaxBarWidth * value / max_value));
  return width == 0 ? "" : " " + std::string(width, '#');
}

std::string FormatDistanceHistogram(std::span<const double> distances) {
  constexpr size_t kMinCount = 20;
  constexpr size_t kMaxBinCount = 25;
  if (distances.size() < kMinCount || distances.front() == distances.back()) return "";
  // The last bin also holds any outliers.
  const double end = distances[distances.size() - 1 - distances.size() / 500];
  const double span = (end > distances.front() ? end : distances.back()) - distances.front();
  const double width = RoundBinWidth(span / kMaxBinCount);
  const double first_multiple = std::ceil(distances.front() / width);
  std::vector<std::pair<double, size_t>> bins;
  size_t max_count = 0;
  for (auto next = distances.begin(); next != distances.end();) {
    const double limit = bins.size() > kMaxBinCount
                             ? distances.back()
                             : (first_multiple + static_cast<double>(bins.size())) * width;
    const auto bin_end = std::upper_bound(next, distances.end(), limit);
    max_count = std::max(max_count, bins.emplace_back(limit, bin_end - next).second);
    next = bin_end;
  }
  std::string lines = "  distance up to     pairs\n";
  for (const auto [limit, count] : bins) {
    // A square-root scale shows a valley beside a much higher peak.
    lines += fmt::format("  {:>14.6g} {:>9}{}\n", limit, count,
                         FormatBar(std::sqrt(count), std::sqrt(max_count)));
  }
  return lines + "\n";
}

}  // namespace nearwell::cli
