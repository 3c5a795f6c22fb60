#pragma once

// Lower bounds on the distance from a query to the items of each cell.

#include <memory>
#include <span>

#include "core/index/index_type.h"
#include "core/index/voronoi/kmeans.h"

namespace nearwell {

// The cells of an index that is being built.
struct Cells {
  Rows points;
  const Partition& partition;
  const PanelMatrix& centroids;  // One per column.

  size_t size() const { return centroids.columns(); }
};

// Multiplying a computed squared distance to a centroid by `down` or `up` gives a lower or upper
// bound on the true value.
struct RoundingFactors {
  float down;
  float up;

  static RoundingFactors Create(const PanelMatrix& centroids) {
    return {1 - SummationError(centroids.rows()), 1 + SummationError(centroids.rows())};
  }
};

struct CellQuery {
  std::span<const float> point;
  std::span<const float> squared_distances;  // From `point` to each centroid.
  RoundingFactors rounding;
};

class CellBound {
 public:
  virtual ~CellBound() = default;

  // Writes a lower bound for each cell to `bounds`, in the units of the points. A bound may be
  // negative, or too high by the rounding error of a few operations.
  virtual Status ComputeBounds(const CellQuery& query, IoCounters& io, float* bounds) const = 0;
};

struct CellBoundType {
  Status (*write)(const Cells& cells, const IndexInput& input, ByteWriter& directory);
  StatusOr<std::unique_ptr<const CellBound>> (*open)(ByteReader& directory,
                                                     const PanelMatrix& centroids,
                                                     const PageFile& file);
};

// The number of centroids nearest to the query that the hyperplane bounds use.
inline constexpr OptionSpec kPivotsOption = {.name = "pivots", .min_value = 1, .max_value = 4096};

extern const CellBoundType kHyperplaneBound, kReducedBound, kSphereBound, kBoxBound;

}  // namespace nearwell
