// Cell bounds from an enclosing shape: a sphere around the centroid, or the bounding box.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/index/voronoi/cell_bound.h"
#include "core/space/vector/distance_kernels.h"

namespace nearwell {
namespace {

class SphereBound final : public CellBound {
 public:
  explicit SphereBound(std::vector<float> radii) : radii_(std::move(radii)) {}

  static size_t ValuesPerCell(size_t /*width*/) { return 1; }

  static void FitToCell(const Cells& cells, size_t cell, std::span<float> radius) {
    const size_t stride = cells.points.stride;
    double squared_distance = 0;
    for (const uint32_t member : cells.partition.members[cell]) {
      squared_distance = std::max(squared_distance,
                                  SquaredL2({cells.points[member], stride},
                                            {&cells.partition.centroids[cell * stride], stride}));
    }
    radius[0] = static_cast<float>(std::sqrt(squared_distance)) *
                RoundingFactors::Create(cells.centroids).up;
  }

  Status ComputeBounds(const CellQuery& query, IoCounters& /*io*/, float* bounds) const override {
    for (size_t cell = 0; cell < radii_.size(); ++cell) {
      bounds[cell] = std::sqrt(query.squared_distances[cell]) * query.rounding.down - radii_[cell];
    }
    return OkStatus();
  }

 private:
  std::vector<float> radii_;
};

class BoxBound final : public CellBound {
 public:
  explicit BoxBound(std::vector<float> corners) : corners_(std::move(corners)) {}

  static size_t ValuesPerCell(size_t width) { return 2 * width; }

  static void FitToCell(const Cells& cells, size_t cell, std::span<float> corners) {
    const std::span<float> low = corners.first(corners.size() / 2);
    const std::span<float> high = corners.last(low.size());
    std::ranges::fill(low, FLT_MAX);
    std::ranges::fill(high, -FLT_MAX);
    for (const uint32_t member : cells.partition.members[cell]) {
      for (size_t i = 0; i < low.size(); ++i) {
        low[i] = std::min(low[i], cells.points[member][i]);
        high[i] = std::max(high[i], cells.points[member][i]);
      }
    }
  }

  Status ComputeBounds(const CellQuery& query, IoCounters& /*io*/, float* bounds) const override {
    const size_t width = query.point.size();
    const float* const point = query.point.data();
    for (size_t cell = 0; cell < query.squared_distances.size(); ++cell) {
      const float* const low = &corners_[2 * width * cell];
      const float* const high = low + width;
      float squared_distance = 0;
#pragma omp simd reduction(+ : squared_distance)
      for (size_t i = 0; i < width; ++i) {
        squared_distance +=
            Square(std::max(low[i] - point[i], 0.0F) + std::max(point[i] - high[i], 0.0F));
      }
      bounds[cell] = std::sqrt(squared_distance) * query.rounding.down;
    }
    return OkStatus();
  }

 private:
  std::vector<float> corners_;  // For each cell, the minimum corner and then the maximum corner.
};

template <typename Shape>
Status WriteBound(const Cells& cells, const IndexInput& input, ByteWriter& directory) {
  const size_t values_per_cell = Shape::ValuesPerCell(cells.centroids.rows());
  std::vector<float> values(values_per_cell * cells.size());
  RETURN_IF_ERROR(input.task.ForEachSlice(cells.size(), 1, [&](size_t cell, size_t /*end*/) {
    Shape::FitToCell(cells, cell,
                     std::span(values).subspan(cell * values_per_cell, values_per_cell));
  }));
  directory.PutArray(values);
  return OkStatus();
}

template <typename Shape>
StatusOr<std::unique_ptr<const CellBound>> OpenBound(ByteReader& directory,
                                                     const PanelMatrix& centroids,
                                                     const PageFile& /*file*/) {
  std::vector<float> values = directory.GetArray<float>();
  RETURN_IF_ERROR(directory.Finish(
      "cell bound", values.size() == Shape::ValuesPerCell(centroids.rows()) * centroids.columns()));
  return std::make_unique<Shape>(std::move(values));
}

}  // namespace

const CellBoundType kSphereBound = {WriteBound<SphereBound>, OpenBound<SphereBound>};
const CellBoundType kBoxBound = {WriteBound<BoxBound>, OpenBound<BoxBound>};

}  // namespace nearwell
