#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/index/index_type.h"

namespace nearwell {

struct KernelSplitParams {
  double fraction;        // The target fraction of items in the hard kernel.
  double cutting_radius;  // In metric units.
};

// Partitions `members` and returns {hard kernel, soft kernel}. The hard kernel holds the items
// within `cutting_radius` of the median distance from each of several reference points, for which
// the triangle inequality prunes least.
StatusOr<std::array<std::vector<uint32_t>, 2>> SplitKernels(const IndexInput& input,
                                                            std::span<const uint32_t> members,
                                                            KernelSplitParams split_params);

}  // namespace nearwell
