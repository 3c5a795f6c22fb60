#pragma once

#include "core/space/scorer.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/point_units.h"

namespace nearwell {

// The base class of a EuclideanQuantizer's scorers. Bind() applies its PcaTransform to the queries.
class TransformingScorer : public Scorer {
 public:
  explicit TransformingScorer(const PcaTransform& transform) : transform_(transform) {}

  void Bind(std::span<const std::string_view> queries, uint32_t /*k*/) override {
    transform_.TransformQueries(queries, points_);
  }

  double DistanceToSummary(uint32_t query, std::string_view summary) final {
    return std::sqrt(
               SquaredL2({points_.leading[query], transform_.width()}, AsSpan<float>(summary))) /
           transform_.scale;
  }

  const PcaTransform& transform() const { return transform_; }
  PointUnits GetUnits(const QueryContext& context) const { return {transform_, context}; }
  // Returns the transformed queries of the last Bind().
  const Points& points() const { return points_; }

 private:
  const PcaTransform& transform_;
  Points points_;
};

}  // namespace nearwell
