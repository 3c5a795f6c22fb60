#pragma once

#include <span>

#include "core/space/scorer.h"
#include "core/space/vector/point_units.h"
#include "core/space/vector/sketch.h"

namespace nearwell {

// Returns the weighted squared distance from `point` to a fine sketch's `code`. The number of
// `weights` is a multiple of kLanes.
float SumWeightedSquares(std::span<const float> weights, const float* point, const uint8_t* code,
                         float step);
// Writes that distance for each point of `codes` to `sums`. `residual` is relative to their origin.
void SumBlockSquares(const float* weights, const float* residual, const CoarseBlock& codes,
                     float* sums);

// Bounds distances to 8-bit codes of whole vectors under the weights of a Distortion. Those belong
// to the original coordinates, so the transform must not rotate them.
class WeightedQuery {
 public:
  // The query is `row` of `points`.
  WeightedQuery(const Points& points, size_t row, Distortion distortion);

  Interval DistanceTo(const char* fine_sketch) const;
  // Offers the items of `block` that may be within the cutoff. `sketches` must have every
  // coordinate in 8 bits.
  void Scan(const Block& block, const CoarseSketches& sketches, PointUnits units,
            CandidateSet& candidates, std::vector<float>& scratch) const;

 private:
  Interval ToInterval(float squared_distance, double code_error) const;

  const float* point_;
  Distortion distortion_;
  double error_;
  double relative_error_;
};

}  // namespace nearwell
