// Temporary copies of a block's coarse codes, which repay their cost if many queries filter them.
// Each result refers to `buffer`, which must not hold `block`.
#pragma once

#include <span>

#include "core/space/vector/filter_kernels.h"

namespace nearwell {

// Returns the low-bit `block` with a byte for each value.
CoarseBlock UnpackCodes(const CoarseBlock& block, AlignedVector<uint32_t>& buffer);

// Returns a block of only the points at `positions`.
CoarseBlock SelectCodes(const CoarseBlock& block, std::span<const uint32_t> positions,
                        AlignedVector<uint32_t>& buffer);

// Returns a block whose distances are under `weights`; see Distortion. `block` must have every
// coordinate in 8 bits.
CoarseBlock ApplyWeights(const CoarseBlock& block, std::span<const float> weights,
                         AlignedVector<uint32_t>& buffer);

}  // namespace nearwell
