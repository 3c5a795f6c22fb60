#pragma once

#include <span>
#include <string>

namespace nearwell::cli {

// Returns a bar of a histogram for a terminal.
std::string FormatBar(double value, double max_value);

// Returns lines that count the ascending `distances` in bins of a round width, or an empty string
// if they are too few to show a shape.
std::string FormatDistanceHistogram(std::span<const double> distances);

}  // namespace nearwell::cli
