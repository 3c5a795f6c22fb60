#pragma once

// Connectivity thresholds: the graph density that connects unclustered points, from simulations on
// the unit cube. A graph of that density should be disconnected only where the data is.

#include <cstddef>
#include <cstdint>

namespace nearwell {

// Returns the k that connects the mutual-kNN graph of `point_count` points.
uint32_t EstimateConnectingK(double dimension, size_t point_count);
// Returns the mean degree (other points within the radius) that connects the range graph.
uint32_t EstimateConnectingDegree(double dimension, size_t point_count);

}  // namespace nearwell
