#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/space/scorer.h"

namespace nearwell {

// A GNAT node's range table holds the range of distances from each centre to the items under each
// child. Layout: the quantization step (a double), then for each centre a row of lower bounds and a
// row of upper bounds, one byte per child. Ranges are rounded outwards, and 255 means infinity.
inline constexpr size_t kMaxArity = 256;

// Encodes a range table from `ranges[centre * arity + child]`.
std::string EncodeRanges(std::span<const Interval> ranges, size_t arity);

// Writes to `bounds` a lower bound on the query's distance to each child's items, given its
// distances to the `centres`. By the triangle inequality, this is the largest gap between a
// centre's distance and that centre's range for the child.
void ComputeChildBounds(std::string_view table, std::span<const Interval> centres, float* bounds);

}  // namespace nearwell
