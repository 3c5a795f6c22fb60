#pragma once

// A clustering's summary in words.

#include <string>

#include "nearwell/v1/nearwell.pb.h"

namespace nearwell::cli {

// These return the parameter that defines `level`, "k" or "radius", and its value.
std::string_view GetParameterName(const v1::Level& level);
double GetParameterValue(const v1::Level& level);

// Describes the graph's parameters. `chosen` means that the server selected them.
std::string DescribeGraph(const v1::ClusterSummary& summary, bool chosen);
// Describes the clusters and outliers. `summary` must have at least one level.
std::string DescribeOutcome(const v1::ClusterSummary& summary);

}  // namespace nearwell::cli
