// The `gnat` index is one tree; `split_gnat` has one tree each for the hard and soft kernels.
// Parameters that the options do not set are tuned on sample queries.
#include <array>

#include "core/index/gnat/forest.h"
#include "core/index/gnat/hard_kernel.h"
#include "core/index/gnat/range_table.h"
#include "core/index/gnat/trial.h"
#include "core/runtime/sampling.h"

namespace nearwell {

extern const IndexType kGnatIndex, kSplitGnatIndex;

namespace {

constexpr OptionSpec ArityOption(std::string_view name) {
  return {.name = name, .min_value = 2, .max_value = kMaxArity};
}

constexpr OptionSpec kLeafSizeOption = {.name = "leaf_size", .min_value = 1, .max_value = 65'536};
constexpr OptionSpec kArityOption = ArityOption("arity");
constexpr std::array kKernelArityOptions = {ArityOption("hard_arity"), ArityOption("soft_arity")};
constexpr OptionSpec kFractionOption = {
    .name = "hard_fraction", .type = OptionSpec::Type::kNumber, .min_value = 0, .max_value = 1};
constexpr OptionSpec kRadiusOption = {.name = "cutting_radius",
                                      .type = OptionSpec::Type::kNumber,
                                      .min_value = 0,
                                      .max_value = kInfinity};

constexpr std::array kGnatOptions = {kArityOption, kLeafSizeOption};
constexpr std::array kSplitOptions = {kKernelArityOptions[0], kKernelArityOptions[1],
                                      kFractionOption, kRadiusOption, kLeafSizeOption};

GnatShape GetConfiguredShape(const OptionSpec& arity, const IndexInput& input) {
  return {static_cast<size_t>(arity.GetNumber(input.options).value_or(0)),
          static_cast<size_t>(
              kLeafSizeOption.GetNumber(input.options).value_or(DefaultLeafSize(input.quantizer)))};
}

StatusOr<Layout> BuildSingleTree(const IndexInput& input) {
  GnatShape shape = GetConfiguredShape(kArityOption, input);
  ASSIGN_OR_RETURN(const GnatCostModel cost_model, GnatCostModel::Create(input));
  ASSIGN_OR_RETURN(const GnatCostModel::Result best,
                   cost_model.SelectArity(cost_model.sample(), shape));
  shape.arity = best.arity;
  ASSIGN_OR_RETURN(const GnatNode tree,
                   BuildGnat(input, MakeIndexRange(input.objects.size()), shape));
  return StoreForest({&tree, 1}, {{"arity", shape.arity}, {"leaf_size", shape.leaf_size}}, input);
}

struct SplitPlan {
  KernelSplitParams split_params{};
  std::array<GnatShape, 2> shapes{};
  double cost = 0;
};

StatusOr<SplitPlan> EvaluateSplit(const IndexInput& input, const GnatCostModel& cost_model,
                                  KernelSplitParams split_params) {
  SplitPlan plan{.split_params = split_params};
  ASSIGN_OR_RETURN(const auto kernels, SplitKernels(input, cost_model.sample(), split_params));
  for (size_t i = 0; i < kernels.size(); ++i) {
    plan.shapes[i] = GetConfiguredShape(kKernelArityOptions[i], input);
    ASSIGN_OR_RETURN(const GnatCostModel::Result best,
                     cost_model.SelectArity(kernels[i], plan.shapes[i]));
    plan.shapes[i].arity = best.arity;
    plan.cost += best.cost;
  }
  return plan;
}

StatusOr<SplitPlan> TuneSplit(const IndexInput& input) {
  // Tuning is unnecessary if all items fit in one leaf.
  if (const GnatShape leaf = {2, GetConfiguredShape(kArityOption, input).leaf_size};
      input.objects.size() <= leaf.leaf_size) {
    return SplitPlan{.shapes = {leaf, leaf}};
  }
  ASSIGN_OR_RETURN(const GnatCostModel cost_model, GnatCostModel::Create(input));
  const auto get_candidates = [&](const OptionSpec& option, const std::vector<double>& defaults) {
    const std::optional<double> configured = option.GetNumber(input.options);
    return configured ? std::vector{*configured} : defaults;
  };
  SplitPlan best{.cost = kInfinity};
  for (const double fraction : get_candidates(kFractionOption, {0.25, 0.5, 0.75})) {
    for (const double radius : get_candidates(
             kRadiusOption, {cost_model.distance_stddev() / 2, cost_model.distance_stddev()})) {
      ASSIGN_OR_RETURN(const SplitPlan plan, EvaluateSplit(input, cost_model, {fraction, radius}));
      if (plan.cost < best.cost) best = plan;
    }
  }
  return best;
}

StatusOr<Layout> BuildSplitTrees(const IndexInput& input) {
  ASSIGN_OR_RETURN(const SplitPlan plan, TuneSplit(input));
  ASSIGN_OR_RETURN(const auto kernels,
                   SplitKernels(input, MakeIndexRange(input.objects.size()), plan.split_params));
  std::array<GnatNode, 2> trees;
  for (size_t i = 0; i < trees.size(); ++i) {
    ASSIGN_OR_RETURN(trees[i], BuildGnat(input, kernels[i], plan.shapes[i]));
  }
  return StoreForest(trees,
                     {{"hard_items", kernels[0].size()},
                      {"cutting_radius", plan.split_params.cutting_radius},
                      {"hard_arity", plan.shapes[0].arity},
                      {"soft_arity", plan.shapes[1].arity},
                      {"leaf_size", plan.shapes[0].leaf_size}},
                     input);
}

}  // namespace

const IndexType kGnatIndex = {
    .name = "gnat",
    .options = kGnatOptions,
    .supports = AnyQuantizer,
    .build = BuildSingleTree,
    .open = [](const StoredIndex& stored) { return OpenForest(stored, kGnatIndex.name); }};

const IndexType kSplitGnatIndex = {
    .name = "split_gnat",
    .options = kSplitOptions,
    .supports = AnyQuantizer,
    .build = BuildSplitTrees,
    .open = [](const StoredIndex& stored) { return OpenForest(stored, kSplitGnatIndex.name); }};

}  // namespace nearwell
