#include "core/cluster/join.h"

#include <ranges>

namespace nearwell {

Status SelfJoin(const ItemOrdinalMap& all_items, SearchParams params, const TaskContext& task,
                PairVisitor visit) {
  RETURN_IF_ERROR(task.BeginStage("joining"));
  ASSIGN_OR_RETURN(const ItemOrdinalMap items, all_items.ExcludeBlanks(task));
  if (params.k == kUnlimited) return FindPairs(items, params.radius, task, visit);
  // An item is among its own hits, unless it has more than k copies.
  const uint32_t k = params.k++;
  return FindNeighbours(items, items.ListLiveNodes(), items, params, task,
                        [&](Node node, std::span<const Hit> hits) {
                          const ItemRef item = items.ToItemRef(node);
                          for (uint32_t remaining = k; const Hit& hit : hits) {
                            if (hit.item == item) continue;
                            if (remaining-- == 0) break;
                            RETURN_IF_ERROR(visit(item, hit));
                          }
                          return OkStatus();
                        });
}

Status Join(const ItemOrdinalMap& all_items, const ItemOrdinalMap& all_others, SearchParams params,
            const TaskContext& task, PairVisitor visit) {
  RETURN_IF_ERROR(task.BeginStage("joining"));
  ASSIGN_OR_RETURN(const ItemOrdinalMap items, all_items.ExcludeBlanks(task));
  ASSIGN_OR_RETURN(const ItemOrdinalMap others, all_others.ExcludeBlanks(task));
  return FindNeighbours(items, items.ListLiveNodes(), others, params, task,
                        [&](Node node, std::span<const Hit> hits) {
                          const ItemRef item = items.ToItemRef(node);
                          for (const Hit& hit : hits) RETURN_IF_ERROR(visit(item, hit));
                          return OkStatus();
                        });
}

Status CheckJoinable(const JoinedField& a, const JoinedField& b) {
  const auto make_mismatch_error = [&](std::string_view property) {
    return Error(StatusCode::kInvalidArgument, "{} and {} cannot be joined: they differ in {}",
                 Quote(a.collection), Quote(b.collection), property);
  };
  if (&a.metric != &b.metric) {
    return make_mismatch_error(fmt::format("metric ({} and {})", a.metric.name, b.metric.name));
  }
  if (a.dimension != b.dimension && a.dimension != 0 && b.dimension != 0) {
    return make_mismatch_error(fmt::format("dimension ({} and {})", a.dimension, b.dimension));
  }
  const SpaceSettings& a_settings = a.config.settings;
  const SpaceSettings& b_settings = b.config.settings;
  if (a_settings.weights != b_settings.weights) return make_mismatch_error("weights");
  if (a_settings.covariance != b_settings.covariance) return make_mismatch_error("covariance");
  std::vector<OptionSpec> options(
      std::from_range, a.metric.options | std::views::filter(&OptionSpec::changes_distances));
  for (const OptionSpec& option : kFpsOptions) {
    if (a_settings.options.contains(option.name) && b_settings.options.contains(option.name))
      options.push_back(option);
  }
  for (const OptionSpec& option : options) {
    if (!option.HasEqualValues(a_settings.options, b_settings.options))
      return make_mismatch_error(fmt::format("the option {}", option.name));
  }
  return OkStatus();
}

}  // namespace nearwell
