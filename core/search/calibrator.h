#pragma once

#include "core/search/segment.h"

namespace nearwell {

// Calibrates the field of every segment of `snapshot` that can gain from it and has no calibration
// yet. That takes a few seconds at most for each. The space must be prepared.
Status CalibrateSegments(const Snapshot& snapshot, const TaskContext& task);

}  // namespace nearwell
