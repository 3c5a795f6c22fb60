// The separating-hyperplane bounds of Ramaswamy and Rose.
//
// Write D(x, m) for the squared distance from x to centroid m. For any two centroids,
//   f(x) = (D(x, m) - D(x, n)) / (2 |c_m - c_n|)
// is the signed distance from x to their bisector, so d(q, x) >= f(q) - f(x). With
//   clearance(m, n) = the minimum of D(x, n) - D(x, m) over the items x of cell m,
// every item of cell m therefore has
//   d(q, x) >= (D(q, m) - D(q, n) + clearance(m, n)) / (2 |c_m - c_n|).
// This holds for any n and any assignment of items to cells. The centroids nearest to the query,
// its pivots, give nearly all of the pruning. The reduced bound keeps one clearance for each cell:
// its minimum distance from any of its bisectors.
//
// Row n of the table holds at most 1 / (2 |c_m - c_n|) for every m and then, for the full bound,
// every clearance(m, n). So one pivot bounds all the cells in a single pass.

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/index/voronoi/cell_bound.h"
#include "core/index/voronoi/cell_kernels.h"
#include "storage/column.h"

namespace nearwell {
namespace {

class HyperplaneBound final : public CellBound {
 public:
  HyperplaneBound(uint32_t pivot_count, std::vector<float> margins, Column table)
      : pivot_count_(pivot_count), margins_(std::move(margins)), table_(std::move(table)) {}

  Status ComputeBounds(const CellQuery& query, IoCounters& io, float* bounds) const override {
    const size_t cell_count = query.squared_distances.size();
    absl::InlinedVector<uint32_t, 8> pivots(pivot_count_);
    std::ranges::copy(query.squared_distances, bounds);
    for (uint32_t& pivot : pivots) {
      pivot = static_cast<uint32_t>(ArgMin({bounds, cell_count}));
      bounds[pivot] = std::numeric_limits<float>::infinity();
    }
    std::ranges::sort(pivots);
    std::fill_n(bounds, cell_count, 0.0F);
    for (const uint32_t pivot : pivots) {
      ASSIGN_OR_RETURN(const PinnedSlice row, table_.Get(pivot, io));
      const float* const weights = AsSpan<float>(row.bytes()).data();
      ApplyBisectorBounds(query.squared_distances, query.rounding.down,
                          query.squared_distances[pivot] * query.rounding.up, weights,
                          margins_.empty() ? weights + cell_count : nullptr, bounds);
    }
    for (size_t m = 0; m < margins_.size(); ++m) bounds[m] += bounds[m] > 0 ? margins_[m] : 0;
    return OkStatus();
  }

 private:
  uint32_t pivot_count_;
  std::vector<float> margins_;  // By cell, for the reduced bound.
  Column table_;
};

// The weights and clearances of one cell m, indexed by centroid n and rounded conservatively.
struct Bisectors {
  std::vector<float> weights;
  std::vector<float> clearances;

  static Bisectors Create(const Cells& cells, size_t m) {
    const auto [down, up] = RoundingFactors::Create(cells.centroids);
    const size_t stride = cells.points.stride;
    Bisectors bisectors = {std::vector<float>(cells.size()), std::vector(cells.size(), FLT_MAX)};
    std::vector<float> squared_distances(cells.centroids.padded_columns());
    for (const uint32_t member : cells.partition.members[m]) {
      cells.centroids.SquaredDistances(cells.points.Slice(member, member + 1),
                                       squared_distances.data());
      const float own_squared_distance = squared_distances[m] * up;
      for (size_t n = 0; n < cells.size(); ++n) {
        bisectors.clearances[n] =
            std::min(bisectors.clearances[n], squared_distances[n] * down - own_squared_distance);
      }
    }
    cells.centroids.SquaredDistances({&cells.partition.centroids[m * stride], 1, stride},
                                     squared_distances.data());
    for (size_t n = 0; n < cells.size(); ++n) {
      // The bisector of nearly coincident centroids cannot be computed in float32.
      constexpr float kMinSquaredDistance = 1e-18F;
      bisectors.weights[n] = squared_distances[n] < kMinSquaredDistance
                                 ? 0
                                 : down / (2 * std::sqrt(squared_distances[n]));
    }
    return bisectors;
  }

  float ComputeMargin() const {
    float margin = FLT_MAX;
    for (size_t n = 0; n < weights.size(); ++n) {
      // Weights are rounded down, which would overestimate a negative distance, so a negative
      // clearance is doubled.
      const float distance = clearances[n] * weights[n] * (clearances[n] < 0 ? 2.0F : 1.0F);
      if (weights[n] > 0) margin = std::min(margin, distance);
    }
    return margin;
  }
};

template <bool kFull>
Status WriteBound(const Cells& cells, const IndexInput& input, ByteWriter& directory) {
  const size_t cell_count = cells.size();
  const size_t stride = kFull ? 2 * cell_count : cell_count;
  std::vector<float> table(cell_count * stride);
  std::vector<float> margins(kFull ? 0 : cell_count);
  RETURN_IF_ERROR(input.task.ForEachSlice(cell_count, 1, [&](size_t m, size_t /*end*/) {
    const Bisectors bisectors = Bisectors::Create(cells, m);
    for (size_t n = 0; n < cell_count; ++n) {
      table[n * stride + m] = bisectors.weights[n];
      if (kFull) table[n * stride + cell_count + m] = bisectors.clearances[n];
    }
    if (!kFull) margins[m] = bisectors.ComputeMargin();
  }));
  // In low dimensions, scanning a cell is faster than pruning it with additional pivots.
  const size_t default_pivots = cells.centroids.rows() <= 4 ? 1 : 4;
  const std::optional<size_t> configured_pivots = kPivotsOption.GetNumber(input.options);
  directory.Put(
      static_cast<uint32_t>(std::min(configured_pivots.value_or(default_pivots), cell_count)));
  directory.PutArray(margins);
  Column::WriteFixed(AsBytes(table), cell_count, input.pages, directory);
  return OkStatus();
}

StatusOr<std::unique_ptr<const CellBound>> OpenBound(ByteReader& directory,
                                                     const PanelMatrix& centroids,
                                                     const PageFile& file) {
  const auto cell_count = static_cast<uint32_t>(centroids.columns());
  const auto pivot_count = directory.Get<uint32_t>();
  std::vector<float> margins = directory.GetArray<float>();
  ASSIGN_OR_RETURN(Column table, Column::Open(directory, cell_count, file, PageKind::kIndex));
  RETURN_IF_ERROR(directory.Finish(
      "hyperplane bound",
      pivot_count <= cell_count && (margins.empty() || margins.size() == cell_count) &&
          table.bytes() == Square<size_t>(cell_count) * sizeof(float) * (margins.empty() ? 2 : 1)));
  return std::make_unique<HyperplaneBound>(pivot_count, std::move(margins), std::move(table));
}

}  // namespace

const CellBoundType kHyperplaneBound = {WriteBound<true>, OpenBound};
const CellBoundType kReducedBound = {WriteBound<false>, OpenBound};

}  // namespace nearwell
