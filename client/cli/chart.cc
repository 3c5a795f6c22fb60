#include "client/cli/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace nearwell::cli {
namespace {

// The bounds of the plot area, within an image of 480 x 300.
constexpr double kLeft = 60;
constexpr double kRight = 460;
constexpr double kTop = 36;
constexpr double kBottom = 254;

// Returns a tick interval of 1, 2 or 5 times a power of ten, which gives about five ticks.
double ChooseTickStep(double span, bool is_integral) {
  const double power = std::pow(10, std::floor(std::log10(span / 5)));
  const double mantissa = span / 5 / power;
  double multiple = 10;
  for (const double candidate : {5, 2, 1})
    multiple = mantissa <= candidate * 1.3 ? candidate : multiple;
  return std::max(multiple * power, is_integral ? 1.0 : 0.0);
}

// A count of 0 is drawn half a decade below 1.
double ToLogScale(double count) { return count < 1 ? 0 : 0.5 + std::log10(count); }

}  // namespace

std::string RenderCountChart(const std::vector<Series>& series_list, std::string_view x_label) {
  double min_x = kInfinity;
  double max_x = 0;
  double max_count = 10;
  bool is_integral = true;
  for (const Series& series : series_list) {
    for (const Point& point : series.points) {
      min_x = std::min(min_x, point.x);
      max_x = std::max(max_x, point.x);
      max_count = std::max(max_count, point.y);
      is_integral = is_integral && point.x == std::floor(point.x);
    }
  }
  if (!std::isnormal((max_x - min_x) / 100)) max_x = min_x + 1;
  const auto decade_count = static_cast<int>(std::ceil(std::log10(max_count)));
  const auto to_pixel_x = [&](double x) {
    return std::lerp(kLeft, kRight, (x - min_x) / (max_x - min_x));
  };
  const auto to_pixel_y = [&](double y) {
    return std::lerp(kBottom, kTop, ToLogScale(y) / (0.5 + decade_count));
  };

  std::string svg = R"(<svg viewBox="0 0 480 300" role="img">)";
  const auto out = std::back_inserter(svg);
  for (int decade = -1; decade <= decade_count; ++decade) {
    const double count = decade < 0 ? 0 : std::pow(10, decade);
    fmt::format_to(out,
                   R"(<path class="grid" d="M{0} {2:.1f}H{1}"/>)"
                   R"(<text x="{3}" y="{2:.1f}" dy="4" text-anchor="end">{4:.0f}</text>)",
                   kLeft, kRight, to_pixel_y(count), kLeft - 8, count);
  }
  const double step = ChooseTickStep(max_x - min_x, is_integral);
  for (auto tick = std::lround(std::ceil(min_x / step)); static_cast<double>(tick) * step <= max_x;
       ++tick) {
    const double x = static_cast<double>(tick) * step;
    fmt::format_to(out, R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)",
                   to_pixel_x(x), kBottom + 18, x);
  }
  fmt::format_to(out, R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (kLeft + kRight) / 2,
                 kBottom + 40, x_label);

  for (int series_index = 0; const Series& series : series_list) {
    std::string polyline_points;
    fmt::format_to(out, R"(<g class="s{}"><text x="{}" y="18">&#9679; {}</text>)", series_index,
                   kLeft + 130 * series_index, series.name);
    for (const Point& point : series.points) {
      polyline_points += fmt::format("{:.1f},{:.1f} ", to_pixel_x(point.x), to_pixel_y(point.y));
      fmt::format_to(
          out, R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{} {:g}: {}</title></circle>)",
          to_pixel_x(point.x), to_pixel_y(point.y), x_label, point.x, point.y);
    }
    fmt::format_to(out, R"(<polyline points="{}"/></g>)", polyline_points);
    ++series_index;
  }
  return svg + "</svg>";
}

}  // namespace nearwell::cli
