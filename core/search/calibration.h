// Relates a target recall to the point at which the search of a segment may stop.
//
// Every index gives its entries a priority that estimates a distance. A search with a slack s skips
// the entries whose priority exceeds s times its cutoff, so a hard query does more work than an
// easy one. A calibration measures, with the segment's own items as queries, the slack that each
// recall needs.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/arithmetic.h"

namespace nearwell {

// When the search of one segment may stop. By default it is exact.
struct StopRule {
  double slack = kInfinity;
  // A query with a larger cutoff is unlike those of the calibration, so it is not stopped early.
  double max_cutoff = kInfinity;
};

// Its bytes are stored in the manifest.
struct Calibration {
  static constexpr auto kHitCounts =
      std::to_array<uint32_t>({1, 2, 3, 5, 7, 10, 14, 20, 30, 45, 64, 100, 140, 200});
  static constexpr std::array kRecalls = {0.5,  0.6,  0.7,  0.75, 0.8,  0.85,  0.9,   0.92, 0.94,
                                          0.95, 0.96, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999};

  // Indexed by those two. A slack is positive, and infinite where the sample is too small to show
  // the recall.
  std::array<std::array<float, kRecalls.size()>, kHitCounts.size()> slacks;
  std::array<float, kHitCounts.size()> max_cutoffs;

  // Returns the rule for the `k` nearest. Recall rises in steps where distances are integers, so
  // this rounds towards more slack, which is a smaller k and a higher recall, in place of
  // interpolating.
  StopRule GetStopRule(double k, double recall) const {
    const size_t row =
        std::ranges::upper_bound(kHitCounts, std::max(k + 0.5, 1.0)) - kHitCounts.begin() - 1;
    const size_t column = std::ranges::lower_bound(kRecalls, recall) - kRecalls.begin();
    return {column < kRecalls.size() ? slacks[row][column] : kInfinity, max_cutoffs[row]};
  }
};

}  // namespace nearwell
