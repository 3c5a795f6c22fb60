#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nearwell::cli {

struct Point {
  double x;
  double y;
};

struct Series {
  std::string_view name;  // Inserted as markup without escaping, as is `x_label`.
  std::vector<Point> points;
};

// Returns an SVG chart with a logarithmic y axis that also shows 0. Series i has the CSS class
// "s<i>".
std::string RenderCountChart(const std::vector<Series>& series_list, std::string_view x_label);

}  // namespace nearwell::cli
