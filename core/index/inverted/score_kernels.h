#pragma once

#include <cstdint>
#include <span>

#include "core/index/inverted/postings.h"

namespace nearwell {

struct WeightedColumn {
  const uint8_t* bytes;
  float weight;
};

inline constexpr uint32_t kMaxColumnOverrun = 16;

// Adds to each sums[i] the weighted sum of the bytes of `columns` at first + i. It may overrun the
// columns and `sums` by kMaxColumnOverrun elements.
void AddColumns(std::span<const WeightedColumn> columns, size_t first, std::span<float> sums);

struct ScoreCounts {
  uint32_t collected_count = 0;
  uint32_t positive_count = 0;
};

// Multiplies `sums`, which begin at `first_slot`, by `multipliers` unless that is null. Writes the
// products that reach `min_score` to `documents` in slot order, and resets `sums` to zero.
ScoreCounts CollectScores(std::span<float> sums, uint32_t first_slot, const float* multipliers,
                          float min_score, Posting* documents);

// Returns the k-th largest weight of `documents`, which has at least `k` >= 1, none negative.
float FindKthLargestWeight(std::span<const Posting> documents, size_t k);

}  // namespace nearwell
