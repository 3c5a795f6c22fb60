#pragma once

#include <vector>

#include "core/runtime/task_context.h"
#include "core/space/vector/panel_matrix.h"

namespace nearwell {

struct Partition {
  std::vector<float> centroids;                // Rows with the stride of the points.
  std::vector<std::vector<uint32_t>> members;  // Point indices by cell. No cell is empty.
};

// Trains up to `cell_count` centroids with Lloyd's algorithm on a sample, and assigns each of
// `points` to its nearest centroid. Points have `width` coordinates.
StatusOr<Partition> KMeans(Rows points, size_t width, size_t cell_count, const TaskContext& task);

}  // namespace nearwell
