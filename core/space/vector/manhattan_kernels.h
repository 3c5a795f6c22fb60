// 8-bit codes for the L1 distance. A code represents the point low + step * code.
#pragma once

#include <cstdint>
#include <span>

#include "core/space/sum_candidate.h"

namespace nearwell {

// Codes are interleaved in groups of this many items, this many values of each item at a time.
inline constexpr size_t kManhattanGroup = 8;

struct ManhattanCode {
  double box_distance;  // The distance from the vector to the box that codes can represent.
  double error;         // The distance from the code to the vector clamped to that box.
};

ManhattanCode EncodeManhattan(std::span<const float> vector, const float* low, double step,
                              uint8_t* code);

// Computes the sum of absolute differences between `query`, which is padded to a multiple of
// kManhattanGroup, and each code in `group_count` groups. Writes the items whose sum is at most
// `max_sum` to `candidates`, and returns their count. It may write one entry past that count.
size_t FilterManhattan(std::span<const uint8_t> query, const uint8_t* codes, size_t group_count,
                       uint32_t max_sum, SumCandidate* candidates);

}  // namespace nearwell
