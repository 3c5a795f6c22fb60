#pragma once

// Vectorised loops over all cells.

#include <cstddef>
#include <span>

namespace nearwell {

// Returns the index of the first minimum of `squared_distances`, which must be non-negative.
size_t ArgMin(std::span<const float> squared_distances);

// For each cell m, raises bounds[m] to at least
//   (squared_distances[m] * down - pivot_squared_distance + clearances[m]) * weights[m].
// A null `clearances` is treated as all zeros.
void ApplyBisectorBounds(std::span<const float> squared_distances, float down,
                         float pivot_squared_distance, const float* weights,
                         const float* clearances, float* bounds);

// Reduces `bounds` by the rounding errors, and replaces `squared_distances` with their square
// roots. Both outputs are multiplied by `unit`.
void FinalizeBounds(std::span<const float> cell_errors, float query_error, float down, float unit,
                    float* squared_distances, float* bounds);

}  // namespace nearwell
