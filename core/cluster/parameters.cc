#include "core/cluster/parameters.h"

#include <algorithm>

#include "core/cluster/connectivity.h"
#include "core/cluster/neighbours.h"
#include "core/runtime/sampling.h"
#include "core/search/intrinsic_dimension.h"

namespace nearwell {
namespace {

// Estimates parameters from a sample of vertices that does not depend on ids or insertion order.
class VertexSample {
 public:
  VertexSample(const Vertices& vertices, const TaskContext& task)
      : item_map_(vertices.item_map),
        nodes_(std::span(vertices.by_content_hash)
                   .first(std::min(vertices.by_content_hash.size(), kMaxSampleSize))),
        task_(task) {}

  StatusOr<double> EstimateDimension() {
    IntrinsicDimension dimension;
    const Space* const space = item_map_.comparison() == nullptr ? &item_map_.space() : nullptr;
    RETURN_IF_ERROR(
        ForEachNeighbourList(IntrinsicDimension::kNeighbourCount,
                             [&](std::span<const Hit> others) { dimension.Add(space, others); }));
    return dimension.estimate();
  }

  // Returns the 90th percentile of the distance to a vertex's `count`-th neighbour, or to its last
  // related one if it has fewer. Longer edges are mostly noise that bridges clusters.
  StatusOr<double> EstimateRadius(uint32_t count) {
    std::vector<double> radii;
    RETURN_IF_ERROR(ForEachNeighbourList(count, [&](std::span<const Hit> others) {
      if (!others.empty()) radii.push_back(others.back().distance);
    }));
    return radii.empty() ? 0 : SelectNthSmallest(radii, radii.size() * 9 / 10);
  }

 private:
  static constexpr size_t kMaxSampleSize = 2000;

  Status ForEachNeighbourList(uint32_t count, absl::FunctionRef<void(std::span<const Hit>)> visit) {
    SearchParams params = Graph{.k = count}.GetSearchParams(item_map_);
    params.k = count + 1;
    return FindNeighbours(item_map_, nodes_, item_map_, params, task_,
                          [&](Node /*query*/, std::span<const Hit> hits) {
                            visit(hits.subspan(1));
                            return OkStatus();
                          });
  }

  const ItemOrdinalMap& item_map_;
  std::span<const Node> nodes_;
  const TaskContext& task_;
};

}  // namespace

StatusOr<ClusterParameters> ClusterParameters::FromSettings(const ClusterSettings& settings,
                                                            uint64_t item_count,
                                                            const Vertices* vertices,
                                                            const TaskContext& task) {
  ClusterParameters parameters;
  Graph& graph = parameters.graph;
  graph = {settings.k.value_or(kUnlimited), settings.radius.value_or(kInfinity)};
  uint32_t neighbour_count = settings.radius ? 1 : graph.k;
  if (settings.automatic()) {
    RETURN_IF_ERROR(task.BeginStage("sampling"));
    VertexSample sample(*vertices, task);
    if (!settings.k) {
      ASSIGN_OR_RETURN(const double dimension, sample.EstimateDimension());
      parameters.dimension = dimension;
      neighbour_count = (settings.choose_radius ? EstimateConnectingDegree : EstimateConnectingK)(
          dimension, vertices->by_content_hash.size());
      if (!settings.choose_radius) graph.k = neighbour_count;
    }
    ASSIGN_OR_RETURN(graph.radius, sample.EstimateRadius(neighbour_count));
  }
  // An explicit radius defines similarity, so a pair is a cluster. Otherwise a cluster must fill a
  // neighbourhood, unless that is a large fraction of a small collection.
  parameters.min_size = settings.min_size.value_or(
      std::clamp<uint64_t>(item_count / 100, 2, uint64_t{neighbour_count} + 1));
  return parameters;
}

}  // namespace nearwell
