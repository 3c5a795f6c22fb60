#include "core/space/vector/sketch_cost.h"

#include <algorithm>
#include <cmath>

#include "core/runtime/sampling.h"
#include "core/space/vector/sketch.h"

namespace nearwell {
namespace {

constexpr size_t kQueryCount = 32;

// These are indexed like kSketchBits.
template <typename T>
using ByBits = std::array<T, kSketchBits.size()>;

// The error of a code relative to the norm of its residual, if the coordinates are normally
// distributed, as they are after a random rotation.
constexpr ByBits<double> kNormalRelativeErrors = {0, 0.105, 0.34};

float ComputeSquaredDistance(const float* a, const float* b, size_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; ++i) sum += Square(a[i] - b[i]);
  return sum;
}

// Measures the relative errors of codes without a rotation, on differences between `points`.
ByBits<double> MeasureRelativeErrors(Rows points, size_t dimension) {
  constexpr size_t kPairCount = 64;
  ByBits<double> errors{};
  std::vector<float> difference(points.stride);
  std::vector<uint8_t> levels(points.stride);
  for (size_t pair = 0; pair < kPairCount; ++pair) {
    std::transform(points[pair], points[pair + 1], points[pair + 1], difference.begin(),
                   std::minus<>());
    const double norm =
        std::sqrt(ComputeSquaredDistance(points[pair], points[pair + 1], points.stride));
    for (size_t i = 1; i < errors.size(); ++i) {
      const double error =
          QuantizeToLevels(difference, dimension, kSketchBits[i], levels.data()).error;
      errors[i] += (error < norm ? error / norm : 1) / kPairCount;
    }
  }
  return errors;
}

// Returns the squared distance to the k-th nearest other vector. For `k` below 1, which represents
// a much larger collection, it extrapolates the power law of the nearest distances.
double EstimateKthSquaredDistance(const std::vector<double>& squared_distances, double k) {
  const double squared_distance =
      SelectNthSmallest(squared_distances, static_cast<size_t>(std::ceil(k)));
  if (k >= 1 || squared_distance == 0) return squared_distance;
  const double growth =
      SelectNthSmallest(squared_distances, 16) / SelectNthSmallest(squared_distances, 2);
  return squared_distance * std::pow(k, std::log(growth) / std::log(8));
}

// The number of other rows that one query cannot prune by their coarse sketches.
struct CandidateCounts {
  std::vector<ByBits<size_t>> projected;  // Entry i is for a width of (i + 1) * kLanes.
  ByBits<size_t> unprojected{};
};

std::vector<double> ComputeSquaredDistances(const float* point, Rows rows) {
  std::vector<double> squared_distances(rows.count);
  for (size_t row = 0; row < rows.count; ++row)
    squared_distances[row] = ComputeSquaredDistance(point, rows[row], rows.stride);
  return squared_distances;
}

// Searches `points` for its row `query`, which `queries` has in the form of a query. `cell_size` is
// the number of rows in a cell of the index.
CandidateCounts CountCandidates(const Points& points, const Points& queries, size_t query, double k,
                                size_t cell_size, const ByBits<double>& unprojected_errors) {
  const std::vector<double> squared_distances =
      ComputeSquaredDistances(queries.full[query], points.full);
  // The margin stands for the error of 8-bit codes, and for a cutoff that is not yet final.
  const double cutoff = 1.05 * std::sqrt(EstimateKthSquaredDistance(squared_distances, k));
  // Two members of a cell are about sqrt(2) times as far apart as either is from its centre.
  const double residual_norm = std::sqrt(
      SelectNthSmallest(ComputeSquaredDistances(points.full[query], points.full), cell_size) / 2);
  // A code is shorter than its residual, so its distance is too small by about its error.
  const auto get_limits = [&](ByBits<double> errors) {
    for (double& error : errors)
      error = Square(cutoff + error * residual_norm) + Square(error * residual_norm);
    return errors;
  };
  const ByBits<double> projected_limits = get_limits(kNormalRelativeErrors);
  const ByBits<double> unprojected_limits = get_limits(unprojected_errors);
  const auto count = [](double squared_distance, const ByBits<double>& limits,
                        ByBits<size_t>& counts) {
    for (size_t i = 0; i < counts.size(); ++i) counts[i] += squared_distance <= limits[i] ? 1 : 0;
  };

  CandidateCounts counts{std::vector<ByBits<size_t>>(points.leading.stride / kLanes)};
  for (size_t row = 0; row < squared_distances.size(); ++row) {
    if (row == query) continue;
    count(squared_distances[row], unprojected_limits, counts.unprojected);
    double squared_distance = 0;
    for (size_t i = 0; i < counts.projected.size() && squared_distance <= projected_limits.back();
         ++i) {
      squared_distance += ComputeSquaredDistance(queries.leading[query] + i * kLanes,
                                                 points.leading[row] + i * kLanes, kLanes);
      count(squared_distance, projected_limits, counts.projected[i]);
    }
  }
  return counts;
}

// Estimates the cost of a search in bytes scanned from memory, or in their equivalent in time.
struct CostModel {
  size_t dimension;
  size_t item_count;  // In the whole collection.
  size_t memory_bytes;
  double scanned_count;

  // Data that does not fit in memory is read from disk, this much more slowly and in whole pages.
  static constexpr double kDiskCostFactor = 12;

  double GetUncachedFraction(double bytes_per_item) const {
    return std::max(
        1 - static_cast<double>(memory_bytes) / (bytes_per_item * static_cast<double>(item_count)),
        0.0);
  }

  // The bytes of a small scan come from the CPU cache.
  double GetByteCost() const {
    constexpr double kUncachedValues = 64e6;
    return std::clamp(scanned_count * static_cast<double>(dimension) / kUncachedValues, 0.4, 1.0);
  }

  double Estimate(SketchShape shape, double candidate_count) const {
    const auto width = static_cast<double>(shape.width);
    const double bytes = width * shape.bits / 8 + (shape.bits < 8 ? 8 : 4);
    // A single query is bound by the bytes. A batch is bound by the multiplications, four of which
    // take as long as one byte.
    const double item_cost =
        bytes * (GetByteCost() + kDiskCostFactor * GetUncachedFraction(bytes)) + width / 4;
    const double scan_cost = scanned_count * item_cost;
    if (shape.width == dimension && shape.bits == 8) return scan_cost;
    const auto fine_bytes = static_cast<double>(FineSketchBytes(dimension));
    const double fetch_cost = 5 * fine_bytes + 500 +
                              kDiskCostFactor * GetUncachedFraction(fine_bytes) * kDefaultPageBytes;
    const double projection_cost =
        shape.width < dimension ? width * sizeof(float) * static_cast<double>(dimension) : 0;
    // A fine sketch takes extra memory and disk, which the time that it saves must repay.
    const double storage_growth = (bytes + fine_bytes) / static_cast<double>(dimension);
    return std::max(storage_growth, 1.25) *
           (scan_cost + projection_cost + fetch_cost * candidate_count);
  }
};

}  // namespace

StatusOr<SketchShape> ChooseSketchShape(const PcaTransform& transform, Objects sample,
                                        size_t object_count, std::optional<int> bits,
                                        TrainingHints hints, const TaskContext& task) {
  Points points;
  transform.TransformVectors(sample, points);
  Points queries;
  transform.TransformQueries(sample.first(kQueryCount), queries);
  const size_t dimension = transform.dimension();
  const size_t item_count = std::max(hints.items, object_count);
  const double sampled_fraction =
      static_cast<double>(sample.size()) / static_cast<double>(object_count);
  const double k = 10 * static_cast<double>(sample.size()) / static_cast<double>(item_count);
  const auto cell_size =
      static_cast<size_t>(std::ceil(sampled_fraction * std::max(std::sqrt(object_count), 512.0)));
  const ByBits<double> unprojected_errors = MeasureRelativeErrors(points.full, dimension);
  std::vector<CandidateCounts> counts(kQueryCount);
  RETURN_IF_ERROR(task.ForEachSlice(kQueryCount, 1, [&](size_t query, size_t /*end*/) {
    counts[query] = CountCandidates(points, queries, query, k,
                                    std::min(cell_size, sample.size() - 1), unprojected_errors);
  }));
  const auto estimate_candidates = [&](size_t width, size_t bits_index) {
    size_t sum = 0;
    for (const CandidateCounts& query : counts)
      sum += (width == dimension ? query.unprojected
                                 : query.projected[width / kLanes - 1])[bits_index];
    return static_cast<double>(sum) / kQueryCount / sampled_fraction;
  };

  // An index scans a few times as many items as pass the first kLanes coordinates.
  const CostModel model{
      dimension, item_count, hints.memory_bytes,
      std::min(static_cast<double>(object_count), 4 * estimate_candidates(kLanes, 0) + 1024)};
  std::vector<size_t> widths = {dimension};
  for (size_t width = kLanes; width <= transform.width() && width < dimension; width += kLanes)
    widths.push_back(width);
  SketchShape best_shape{dimension, bits.value_or(8)};
  double min_cost = kInfinity;
  for (size_t i = 0; i < kSketchBits.size(); ++i) {
    if (bits && *bits != kSketchBits[i]) continue;
    for (const size_t width : widths) {
      const SketchShape shape{width, kSketchBits[i]};
      const double cost = model.Estimate(shape, estimate_candidates(width, i));
      if (cost < min_cost) std::tie(best_shape, min_cost) = std::tuple(shape, cost);
    }
  }
  return best_shape;
}

}  // namespace nearwell
