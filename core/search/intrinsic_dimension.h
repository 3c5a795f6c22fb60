#pragma once

#include <cmath>
#include <span>

#include "core/search/query.h"
#include "core/space/space.h"

namespace nearwell {

// Levina and Bickel's maximum-likelihood estimator, computed from nearest-neighbour distances.
class IntrinsicDimension {
 public:
  static constexpr uint32_t kNeighbourCount = 20;

  // Adds one item's `neighbours`, which are sorted by distance and exclude the item itself.
  // `space` converts their distances to metric units, unless it is null.
  void Add(const Space* space, std::span<const Hit> neighbours) {
    const auto to_metric = [&](const Hit& hit) {
      return space != nullptr ? space->ToMetric(hit.distance) : hit.distance;
    };
    for (size_t i = 0; i + 1 < neighbours.size(); ++i) {
      if (neighbours[i].distance <= 0) continue;
      ++ratio_count_;
      log_ratio_sum_ += std::log(to_metric(neighbours.back()) / to_metric(neighbours[i]));
    }
  }

  // Returns 0 if the distances are too uniform for an estimate.
  double estimate() const { return log_ratio_sum_ > 0 ? ratio_count_ / log_ratio_sum_ : 0; }

 private:
  double ratio_count_ = 0;
  double log_ratio_sum_ = 0;
};

}  // namespace nearwell
