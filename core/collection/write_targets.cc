#include "core/collection/write_targets.h"

#include "base/limits.h"
#include "core/filter/evaluator.h"

namespace nearwell {

StatusOr<std::vector<ItemRef>> FindWriteTargets(const Snapshot& snapshot, const Filter& filter,
                                                bool is_delete, const TaskContext& context,
                                                Warnings& warnings) {
  AttributeResolver resolver(snapshot, warnings, context);
  ASSIGN_OR_RETURN(const Predicate predicate, resolver.ResolveFilter(filter));
  ASSIGN_OR_RETURN(Selection matches, FindMatches(snapshot, predicate, context));
  const uint64_t count = CountItems(matches);
  if (is_delete && count > 0 && resolver.HasOnlyUnknownNames()) {
    return WithField(filter.field,
                     InvalidArgument("{} matches every item, because no item has an attribute that "
                                     "it names; to delete them all, use the filter id IS NOT NULL",
                                     filter.field));
  }
  if (count > limits::kFilteredWriteItems) {
    return WithField(filter.field, TooLargeError(fmt::format(
                                       "{} matches {} items, and the limit for one write is "
                                       "{}; split it by another comparison, such as a range "
                                       "of ids",
                                       filter.field, count, limits::kFilteredWriteItems)));
  }
  std::vector<ItemRef> targets;
  for (uint32_t segment = 0; segment < matches.size(); ++segment) {
    for (const uint32_t slot : std::move(matches[segment]).ToList())
      targets.push_back({segment, slot});
  }
  return targets;
}

Status CheckCondition(const Snapshot& snapshot, const Filter& condition,
                      std::span<const ItemRef> items, const TaskContext& context,
                      Warnings& warnings) {
  ASSIGN_OR_RETURN(const Predicate predicate,
                   AttributeResolver(snapshot, warnings, context).ResolveFilter(condition));
  const Predicate violation = Predicate::Negate(predicate);
  const Selection selection = ToSelection(snapshot, items);
  // The error names the least id, so that it does not depend on how the items are stored.
  std::optional<std::string> least_id;
  for (uint32_t segment = 0; segment < selection.size(); ++segment) {
    ASSIGN_OR_RETURN(const SlotSet failing, FindMatchesAmong(snapshot.segments[segment], violation,
                                                             selection[segment], context));
    IdOrderReader ids(*snapshot.segments[segment].segment);
    RETURN_IF_ERROR(failing.ForEach([&](uint32_t slot) -> Status {
      ASSIGN_OR_RETURN(const std::string_view id, ids.ReadId(slot));
      if (!least_id || id < *least_id) least_id = id;
      return OkStatus();
    }));
  }
  if (!least_id) return OkStatus();
  return SetErrorDetails(
      Error(StatusCode::kFailedPrecondition,
            "the item {} does not pass the condition, so nothing was changed", Quote(*least_id)),
      {.reason = std::string(reason::kConditionFailed), .id = *least_id});
}

}  // namespace nearwell
