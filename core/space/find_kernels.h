#pragma once

#include <cstddef>
#include <span>

namespace nearwell {

// Returns the first index at or after `start` whose value is <= `limit`, or values.size() if there
// is none.
size_t FindAtMost(std::span<const float> values, size_t start, float limit);

}  // namespace nearwell
