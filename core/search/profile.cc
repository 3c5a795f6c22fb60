#include "core/search/profile.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>

#include "core/runtime/sampling.h"
#include "core/search/intrinsic_dimension.h"
#include "core/search/sample.h"

namespace nearwell {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxQueryCount = 100;

constexpr size_t kBinCount = 16;

std::vector<DistanceProfile::Bin> BuildHistogram(std::span<const double> sorted) {
  // The last bin also holds the outliers above the 99th percentile. Integer distances get integer
  // bin boundaries.
  const double low = sorted.front();
  const double span = sorted[sorted.size() * 99 / 100] - low;
  const bool all_integers =
      std::ranges::all_of(sorted, [](double d) { return d == std::floor(d); });
  const double width = all_integers ? std::ceil((span + 1) / kBinCount) : span / kBinCount;
  std::vector<DistanceProfile::Bin> bins;
  for (auto next = sorted.begin(); next != sorted.end();) {
    const double from = low + width * static_cast<double>(bins.size());
    const double to = bins.size() + 1 == kBinCount || width == 0
                          ? sorted.back()
                          : from + width - (all_integers ? 1 : 0);
    const auto end = std::upper_bound(next, sorted.end(), to);
    bins.push_back(
        {from, to, static_cast<double>(end - next) / static_cast<double>(sorted.size())});
    next = end;
  }
  return bins;
}

Status ComputePairStatistics(const Space& space, std::span<const SampledObject> objects,
                             SearchExecutor::Checkpoint checkpoint, DistanceProfile& profile) {
  std::vector<double> distances;
  const Clock::time_point deadline = Clock::now() + kSamplingTimeout;
  for (size_t i = 1; i < objects.size() && Clock::now() < deadline; ++i) {
    for (size_t j = 0; j < i; ++j)
      distances.push_back(space.Distance(objects[i].object, objects[j].object));
    RETURN_IF_ERROR(checkpoint());
  }
  std::ranges::sort(distances);
  profile.pairs = static_cast<uint32_t>(distances.size());
  for (const double distance : distances) profile.mean += distance / profile.pairs;
  for (const double distance : distances) {
    profile.deviation += Square(distance - profile.mean) / profile.pairs;
  }
  profile.deviation = std::sqrt(profile.deviation);
  profile.histogram = BuildHistogram(distances);
  return OkStatus();
}

Status ComputeNeighbourStatistics(const Snapshot& snapshot, std::span<const SampledObject> objects,
                                  SearchExecutor::Checkpoint checkpoint, DistanceProfile& profile) {
  SearchExecutor executor;
  std::array<Answer, 1> answer;
  std::vector<double> nearest;
  std::vector<double> tenth;
  IntrinsicDimension dimension;
  const Clock::time_point deadline = Clock::now() + kSamplingTimeout;
  for (const auto& [item, object] : objects.first(std::min(objects.size(), kMaxQueryCount))) {
    const std::string_view query = object;
    RETURN_IF_ERROR(executor
                        .Search(snapshot, {&query, 1},
                                {.k = IntrinsicDimension::kNeighbourCount + 1}, answer, checkpoint)
                        .status());
    // The item itself may be beyond its duplicates or, under an inner product, any other items.
    std::vector<Hit>& neighbours = answer[0].hits;
    neighbours.erase(std::ranges::find(neighbours.begin(), neighbours.end() - 1, item, &Hit::item));
    nearest.push_back(neighbours.front().distance);
    tenth.push_back(neighbours[std::min<size_t>(10, neighbours.size()) - 1].distance);
    dimension.Add(&snapshot.space(), neighbours);
    if (Clock::now() > deadline) break;
  }
  profile.nearest = SelectNthSmallest(nearest, nearest.size() / 2);
  profile.tenth_nearest = SelectNthSmallest(tenth, tenth.size() / 2);
  profile.intrinsic_dimension = dimension.estimate();
  return OkStatus();
}

}  // namespace

StatusOr<DistanceProfile> ProfileDistances(const Snapshot& snapshot,
                                           SearchExecutor::Checkpoint checkpoint) {
  DistanceProfile profile;
  ASSIGN_OR_RETURN(const std::vector<SampledObject> objects, SampleObjects(snapshot));
  if (objects.size() < 2) return profile;
  RETURN_IF_ERROR(ComputePairStatistics(snapshot.space(), objects, checkpoint, profile));
  RETURN_IF_ERROR(ComputeNeighbourStatistics(snapshot, objects, checkpoint, profile));
  return profile;
}

}  // namespace nearwell
