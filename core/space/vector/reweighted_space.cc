// Scorers and indexes bound the stored distance. If each new weight is between m and M times the
// stored one, the new distance is between sqrt(m) and sqrt(M) times that. Whole 8-bit codes are
// then compared under the new weights. With a zero weight, nothing is pruned.
#include "core/space/vector/reweighted_space.h"

#include <cmath>

#include "core/space/single_quantizer_space.h"
#include "core/space/vector/distance_kernels.h"
#include "core/space/vector/panel_matrix.h"

namespace nearwell {
namespace {

class ReweightedSpace final : public SingleQuantizerSpace {
 public:
  ReweightedSpace(std::span<const double> weights, std::span<const double> ratios)
      : SingleQuantizerSpace(nullptr),
        weights_(std::from_range, weights),
        min_factor_(std::sqrt(std::ranges::min(ratios)) * (1 - kMargin)) {
    if (min_factor_ == 0) return;
    max_distortion_ = std::sqrt(std::ranges::max(ratios)) * (1 + kMargin) / min_factor_;
    // Beyond this, float32 sums could overflow, and the error of a sketch would hide its distance.
    constexpr double kMaxFactor = 100;
    if (max_distortion_ > kMaxFactor) return;
    for (const double ratio : ratios)
      metric_weights_.push_back(static_cast<float>(ratio / Square(min_factor_)));
    metric_weights_.resize(RoundUp(ratios.size(), kLanes));
  }

  StatusOr<uint32_t> Check(std::string_view object) const override {
    return CheckVector(VectorDecoder().Decode(object));
  }
  double Distance(std::string_view a, std::string_view b) const override {
    const auto [a_vector, b_vector] = DecodeVectors(a, b);
    return std::sqrt(WeightedSquaredL2(a_vector, b_vector, weights_));
  }

  double ToMetric(double reported) const override {
    return min_factor_ > 0 ? reported / min_factor_ : kInfinity;
  }
  double ToInnerMetric(double /*reported*/) const override { return -kInfinity; }
  double FromMetric(double metric) const override { return metric * min_factor_; }
  Distortion distortion() const override { return {max_distortion_, metric_weights_}; }

 private:
  static constexpr double kMargin = 1e-9;  // This covers the rounding of both distances.

  std::vector<double> weights_;
  double min_factor_;
  double max_distortion_ = kInfinity;
  std::vector<float> metric_weights_;
};

}  // namespace

StatusOr<std::shared_ptr<const Space>> MakeReweightedSpace(const Geometry& stored,
                                                           std::span<const double> weights) {
  // Within this range, no term of a distance overflows or underflows.
  constexpr double kMaxWeight = 1e100;
  std::vector<double> ratios;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (const bool is_in_range = weights[i] >= 1 / kMaxWeight && weights[i] <= kMaxWeight;
        !is_in_range && weights[i] != 0) {
      return InvalidArgument("weights[{}] is {}; expected 0, or {} to {}", i, weights[i],
                             1 / kMaxWeight, kMaxWeight);
    }
    ratios.push_back(weights[i] / stored.GetWeight(i).value_or(1));
  }
  return std::make_shared<ReweightedSpace>(weights, ratios);
}

}  // namespace nearwell
