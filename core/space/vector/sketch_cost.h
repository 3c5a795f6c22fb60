#pragma once

#include <optional>

#include "core/space/vector/pca_transform.h"

namespace nearwell {

// The size of a coarse sketch. A width of at least the dimension means no projection.
struct SketchShape {
  size_t width;
  int bits;
};

// Returns the shape that minimizes the estimated cost of a 10-NN search among `object_count`
// objects like `sample`, using a prefix of transform.axes. If `bits` is set, only the width is
// chosen. A larger sketch makes the scan slower, but leaves fewer fine sketches to fetch.
StatusOr<SketchShape> ChooseSketchShape(const PcaTransform& transform, Objects sample,
                                        size_t object_count, std::optional<int> bits,
                                        TrainingHints hints, const TaskContext& task);

}  // namespace nearwell
