#pragma once

#include <cstdint>
#include <span>

namespace nearwell {

inline constexpr size_t kMaxRankSortSize = 160;

// Sorts at most kMaxRankSortSize `values` by counting the smaller ones of each. That takes
// quadratic time, but has no unpredictable branch.
void RankSort(std::span<uint64_t> values);

}  // namespace nearwell
