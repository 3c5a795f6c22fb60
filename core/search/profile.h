#pragma once

#include <vector>

#include "core/search/search_executor.h"

namespace nearwell {

// Sampled statistics of a collection's distances, in reported units.
struct DistanceProfile {
  struct Bin {
    double from;
    double to;     // Inclusive.
    double share;  // The fraction of the pairs that are in this bin.
  };

  // The distribution of distances between random pairs of items.
  uint32_t pairs = 0;
  double mean = 0;
  double deviation = 0;
  std::vector<Bin> histogram;

  // The median distances from an item to its nearest and tenth-nearest neighbours.
  double nearest = 0;
  double tenth_nearest = 0;
  // Levina and Bickel's maximum-likelihood estimate, or 0 if the distances are too uniform.
  double intrinsic_dimension = 0;
};

// Truncates the samples if they would take more than a few seconds, but always runs one search.
StatusOr<DistanceProfile> ProfileDistances(const Snapshot& snapshot,
                                           SearchExecutor::Checkpoint checkpoint);

}  // namespace nearwell
