#pragma once

#include "core/space/vector/geometry.h"

namespace nearwell {

// Returns a space that searches the segments of `stored`, whose weights are replaced by `weights`.
// It builds no segment. If `stored` fixes a dimension, `weights` must have that many elements.
StatusOr<std::shared_ptr<const Space>> MakeReweightedSpace(const Geometry& stored,
                                                           std::span<const double> weights);

}  // namespace nearwell
