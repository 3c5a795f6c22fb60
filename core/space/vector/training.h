#pragma once

#include <optional>

#include "core/space/vector/pca_transform.h"

namespace nearwell {

// The size of a coarse sketch. Training chooses whichever is not set; `width` requires `bits`.
struct SketchOptions {
  std::optional<size_t> width;
  std::optional<int> bits;
};

// Fits a PcaTransform to a sample of `objects`, with the shape that minimizes the estimated search
// cost.
StatusOr<PcaTransform> TrainPcaTransform(std::shared_ptr<const Geometry> geometry, Objects objects,
                                         TrainingHints hints, SketchOptions options,
                                         const TaskContext& task);

}  // namespace nearwell
