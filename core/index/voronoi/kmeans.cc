#include "core/index/voronoi/kmeans.h"

#include <algorithm>

#include "core/index/voronoi/cell_kernels.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

constexpr size_t kSamplesPerCell = 64;
constexpr int kIterations = 10;

using Members = std::vector<std::vector<uint32_t>>;

StatusOr<Members> AssignToCentroids(Rows points, const PanelMatrix& centroids,
                                    const TaskContext& task) {
  constexpr size_t kBatchSize = 16;
  std::vector<uint32_t> assignments(points.count);
  RETURN_IF_ERROR(task.ForEachSlice(points.count, 512, [&](size_t begin, size_t end) {
    std::vector<float> squared_distances(kBatchSize * centroids.padded_columns());
    for (size_t first = begin; first < end; first += kBatchSize) {
      const Rows batch = points.Slice(first, std::min(end, first + kBatchSize));
      centroids.SquaredDistances(batch, squared_distances.data());
      for (size_t i = 0; i < batch.count; ++i) {
        assignments[first + i] = static_cast<uint32_t>(
            ArgMin({&squared_distances[i * centroids.padded_columns()], centroids.columns()}));
      }
    }
  }));
  Members members(centroids.columns());
  for (uint32_t point = 0; point < points.count; ++point)
    members[assignments[point]].push_back(point);
  return members;
}

void ComputeMean(Rows points, std::span<const uint32_t> members, float* mean) {
  std::vector<double> sums(points.stride);
  for (const uint32_t member : members) {
    for (size_t i = 0; i < points.stride; ++i) sums[i] += points[member][i];
  }
  for (size_t i = 0; i < points.stride; ++i) {
    mean[i] = static_cast<float>(sums[i] / static_cast<double>(members.size()));
  }
}

}  // namespace

StatusOr<Partition> KMeans(Rows points, size_t width, size_t cell_count, const TaskContext& task) {
  const size_t stride = points.stride;
  std::vector<float> sample_values;
  for (const uint32_t point : SampleIndices(points.count, cell_count * kSamplesPerCell)) {
    sample_values.insert(sample_values.end(), points[point], points[point] + stride);
  }
  const Rows sample{sample_values.data(), sample_values.size() / stride, stride};
  cell_count = std::min(cell_count, sample.count);

  std::vector<float> centroids(sample[0], sample[cell_count]);
  const auto assign = [&](Rows rows) {
    return AssignToCentroids(
        rows, PanelMatrix::FromColumns({centroids.data(), cell_count, stride}, width), task);
  };
  std::mt19937_64 random = CreateSeededRandom();
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    ASSIGN_OR_RETURN(Members members, assign(sample));
    for (size_t cell = 0; cell < cell_count; ++cell) {
      if (members[cell].empty()) members[cell] = {static_cast<uint32_t>(random() % sample.count)};
      ComputeMean(sample, members[cell], &centroids[cell * stride]);
    }
  }

  ASSIGN_OR_RETURN(Members members, assign(points));
  Partition partition;
  for (size_t cell = 0; cell < cell_count; ++cell) {
    if (members[cell].empty()) continue;
    const float* centroid = &centroids[cell * stride];
    partition.centroids.insert(partition.centroids.end(), centroid, centroid + stride);
    partition.members.push_back(std::move(members[cell]));
  }
  return partition;
}

}  // namespace nearwell
