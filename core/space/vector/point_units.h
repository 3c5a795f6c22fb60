#pragma once

#include <algorithm>
#include <cmath>

#include "core/space/vector/pca_transform.h"

namespace nearwell {

// Converts distances between the points of one PcaTransform to and from a search's metric units.
//
// That is a scaling, except under an inner product if another segment has a larger reference norm.
// Then 2 minus the squared distance shrinks by the ratio of the norms.
class PointUnits {
 public:
  PointUnits() = default;
  PointUnits(const PcaTransform& transform, const QueryContext& context)
      : scale_(transform.scale), unit_(1 / transform.scale) {
    if (context.reference_norm > 0)
      ratio_ = transform.geometry->reference_norm() / context.reference_norm;
  }

  bool is_scaling() const { return ratio_ == 1; }
  // Returns the length of one point unit between images.
  double unit() const { return unit_; }

  double ToPointCutoff(double cutoff) const {
    if (is_scaling()) return cutoff * scale_;
    return std::sqrt(std::max(2 - (2 - Square(cutoff) - kMargin) / ratio_, 0.0)) * scale_;
  }

  double ToLowerBound(double lower) const {
    if (is_scaling() || lower <= 0) return lower * unit_;
    return std::sqrt(std::max(ToSquaredMetric(lower) - kMargin, 0.0));
  }
  double ToUpperBound(double upper) const {
    return is_scaling() ? upper * unit_ : std::sqrt(ToSquaredMetric(upper) + kMargin);
  }
  Candidate ToCandidate(Interval distance, ItemRef item) const {
    return {ToLowerBound(distance.lower), ToUpperBound(distance.upper), item};
  }

 private:
  static constexpr double kMargin = 1e-14;

  double ToSquaredMetric(double distance) const {
    return 2 - ratio_ * (2 - Square(distance * unit_));
  }

  double scale_ = 1;
  double unit_ = 1;
  double ratio_ = 1;
};

}  // namespace nearwell
