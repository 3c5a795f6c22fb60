#pragma once

#include <vector>

#include "core/index/gnat/tree.h"

namespace nearwell {

// Estimates the search cost of a GNAT before it is built, by running sample queries against a
// sample of the items. The unit is one item scanned, so a linear scan costs sample().size().
class GnatCostModel {
 public:
  struct Result {
    size_t arity;
    double cost;
  };

  // `overhead` multiplies the costs of centres and visits.
  static StatusOr<GnatCostModel> Create(const IndexInput& input, double overhead = 1);

  // Returns the sampled indices into `input.objects`.
  const std::vector<uint32_t>& sample() const { return sample_; }
  double distance_stddev() const { return distance_stddev_; }

  // Returns the arity with the lowest cost for `members`, a subset of sample(). If `shape.arity` is
  // nonzero, evaluates only that arity.
  StatusOr<Result> SelectArity(std::span<const uint32_t> members, GnatShape shape) const;

 private:
  explicit GnatCostModel(const IndexInput& input) : input_(input) {}

  double EstimateCost(const GnatNode& node, size_t query) const;

  const IndexInput& input_;
  std::vector<uint32_t> sample_;     // In ascending order.
  std::vector<Interval> distances_;  // By query, then by position in the sample.
  std::vector<double> radii_;        // By query.
  double sample_fraction_ = 1;       // Sample size divided by item count.
  double distance_stddev_ = 0;
  double overhead_ = 1;
};

// Returns a size at which scanning a leaf takes longer than traversing to it.
inline size_t DefaultLeafSize(const Quantizer& quantizer) {
  return std::max<size_t>(256, quantizer.block_slots() / 4);
}

// Returns whether a GNAT is estimated to be faster than a linear scan.
StatusOr<bool> GnatBeatsScan(const IndexInput& input);

}  // namespace nearwell
