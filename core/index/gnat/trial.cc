#include "core/index/gnat/trial.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/index/gnat/range_table.h"
#include "core/index/sketched_set.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

constexpr size_t kQueryCount = 32;
constexpr size_t kSampleItems = 4096;
constexpr std::array<size_t, 4> kArities = {8, 24, 64, 160};

// Costs are relative to scanning one item. A centre needs its full distance, whereas most items are
// pruned by their sketches.
constexpr double kCentreCost = 8;
constexpr double kVisitCost = 32;

}  // namespace

StatusOr<GnatCostModel> GnatCostModel::Create(const IndexInput& input, double overhead) {
  GnatCostModel cost_model(input);
  cost_model.overhead_ = overhead;
  cost_model.sample_ = SampleIndices(input.objects.size(), kSampleItems);
  const size_t size = cost_model.sample_.size();
  const std::vector<std::string_view> queries =
      Select(input.objects, std::span(cost_model.sample_).first(std::min(kQueryCount, size)));
  std::ranges::sort(cost_model.sample_);
  cost_model.sample_fraction_ =
      static_cast<double>(size) / static_cast<double>(input.objects.size());
  ASSIGN_OR_RETURN(const auto set, SketchedSet::Encode(input.quantizer, input.objects,
                                                       cost_model.sample_, input.task));
  RETURN_IF_ERROR(set->ComputeDistanceBounds(queries, input.task, cost_model.distances_));

  // Each radius estimates, from the sample, the distance to the 10th nearest of all items.
  const auto rank =
      std::min(size - 1, static_cast<size_t>(std::ceil(10 * cost_model.sample_fraction_)));
  for (size_t query = 0; query < queries.size(); ++query) {
    std::vector<double> row;
    for (const Interval& distance : std::span(cost_model.distances_).subspan(query * size, size)) {
      row.push_back(distance.lower);
    }
    std::ranges::sort(row);
    cost_model.radii_.push_back(row[rank]);
    // Estimate the standard deviation from the 16th and 84th percentiles, which are robust to
    // outliers.
    cost_model.distance_stddev_ +=
        (row[size * 84 / 100] - row[size * 16 / 100]) / 2 / static_cast<double>(queries.size());
  }
  return cost_model;
}

StatusOr<GnatCostModel::Result> GnatCostModel::SelectArity(std::span<const uint32_t> members,
                                                           GnatShape shape) const {
  // Scaling `leaf_size` by the sample fraction gives about the same shape as the full tree.
  const auto leaf_size =
      static_cast<size_t>(std::ceil(static_cast<double>(shape.leaf_size) * sample_fraction_));
  Result best = {0, kInfinity};
  for (const size_t arity : shape.arity > 0 ? std::span<const size_t>(&shape.arity, 1) : kArities) {
    ASSIGN_OR_RETURN(const GnatNode tree,
                     BuildGnat(input_, members, {arity, std::max<size_t>(leaf_size, 4)}));
    double cost = 0;
    for (size_t query = 0; query < radii_.size(); ++query) {
      cost += EstimateCost(tree, query) / static_cast<double>(radii_.size());
    }
    if (cost < best.cost) best = {arity, cost};
  }
  return best;
}

// Each sampled leaf item represents many items of the full tree, but centres and visits do not, so
// their costs are scaled by `sample_fraction_`.
double GnatCostModel::EstimateCost(const GnatNode& node, size_t query) const {
  const auto item_count = static_cast<double>(node.items.size());
  if (node.is_leaf()) return item_count + kVisitCost * overhead_ * sample_fraction_;
  std::vector<Interval> centres;
  for (const uint32_t centre : node.items) {
    centres.push_back(distances_[query * sample_.size() +
                                 (std::ranges::lower_bound(sample_, centre) - sample_.begin())]);
  }
  std::array<float, kMaxArity> bounds;
  ComputeChildBounds(node.ranges, centres, bounds.data());
  double cost = item_count + (kVisitCost + kCentreCost * item_count) * overhead_ * sample_fraction_;
  for (size_t i = 0; i < centres.size(); ++i) {
    if (bounds[i] <= radii_[query]) cost += EstimateCost(node.children[i], query);
  }
  return cost;
}

StatusOr<bool> GnatBeatsScan(const IndexInput& input) {
  // Shorter sketches scan faster, which raises the relative cost of a node visit.
  const Objects block_objects =
      input.objects.first(std::min<size_t>(input.objects.size(), input.quantizer.block_slots()));
  std::vector<std::string> details(block_objects.size());
  const size_t sketch_bytes =
      input.quantizer.EncodeBlock(block_objects, details).size() / block_objects.size();
  const double overhead =
      sketch_bytes == 0 ? 1 : std::max(1.0, 384.0 / static_cast<double>(sketch_bytes + 24));
  ASSIGN_OR_RETURN(const GnatCostModel cost_model, GnatCostModel::Create(input, overhead));
  ASSIGN_OR_RETURN(
      const GnatCostModel::Result best,
      cost_model.SelectArity(cost_model.sample(), {0, DefaultLeafSize(input.quantizer)}));
  return best.cost < 0.8 * static_cast<double>(cost_model.sample().size());
}

}  // namespace nearwell
