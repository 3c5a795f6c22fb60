#include <ranges>

#include "core/query/counting.h"
#include "server/convert.h"
#include "server/handlers/item_calls.h"
#include "server/queries.h"

namespace nearwell {
namespace {

// The items that a Count request selects.
struct CountedItems {
  std::shared_ptr<const Snapshot> snapshot;
  Selection selection;
};

StatusOr<CountedItems> FindItemsWithinRadius(Call& call, const v1::CountRequest& request,
                                             CollectionView& collection, Searcher& searcher,
                                             Warnings& warnings) {
  const StatusOr<ResolvedQuery> query = ResolveQuery(request, collection, collection.snapshot());
  if (!query.ok()) return AddContext("query", query.status());
  ASSIGN_OR_RETURN(const double radius,
                   ParseRadius(request, DistanceScale::Create(*query, collection.schema())));
  const SearchOptions options{.params = {.radius = radius, .needs_distances = false},
                              .filter = request.filter(),
                              .includes_unrelated = true};
  MemoryReservation reservation(call);
  ASSIGN_OR_RETURN(SearchResults results, searcher.SearchBatch(
                                              collection, {&*query, 1}, options,
                                              [&] { return call.CheckCancelled(); }, reservation));
  warnings = std::move(results.warnings);
  return CountedItems{results.snapshot,
                      ToSelection(*results.snapshot, results.answers.front().hits |
                                                         std::views::transform(&Hit::item) |
                                                         std::ranges::to<std::vector>())};
}

void SetGroupValue(std::string_view key, google::protobuf::Value& out) {
  const EncodedValue value = key.empty() ? EncodedValue() : DecodeKey(key);
  switch (value.kind) {
    case EncodedValue::Kind::kString:
      return out.set_string_value(std::string(value.bytes));
    case EncodedValue::Kind::kNumber:
      return out.set_number_value(value.number);
    case EncodedValue::Kind::kBoolean:
      return out.set_bool_value(value.number != 0);
    default:
      out.set_null_value(google::protobuf::NULL_VALUE);
  }
}

Status AddGroups(std::span<const GroupCount> groups, uint32_t max_groups,
                 v1::CountResponse& reply) {
  constexpr size_t kGroupOverheadBytes = 24;
  reply.set_group_count(groups.size());
  size_t reply_bytes = 0;
  for (const auto& [key, count] :
       groups | std::views::take(max_groups == 0 ? groups.size() : max_groups)) {
    reply_bytes += kGroupOverheadBytes + key.size();
    if (reply_bytes > limits::kReplyPayloadBytes) {
      return TooLargeError(
          fmt::format("there are {} groups, and one reply can hold {} of them; set max_groups",
                      groups.size(), reply.groups_size()));
    }
    v1::CountResponse::Group& group = *reply.add_groups();
    SetGroupValue(key, *group.mutable_value());
    group.set_count(count);
  }
  return OkStatus();
}

}  // namespace

Status HandleCount(Call& call, const v1::CountRequest& request, CollectionView& collection,
                   Searcher& searcher, v1::CountResponse& reply) {
  const bool has_query = request.has_id() || HasObject(request);
  if (has_query != HasRadius(request)) {
    return WithField(
        "radius", InvalidArgument("{}; give both to count the items within a distance, or neither",
                                  has_query ? "there is a query but no radius"
                                            : "there is a radius but no query"));
  }
  const TaskContext context = call.CreateTaskContext();
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  Warnings warnings;
  CountedItems items{snapshot, {}};
  if (has_query) {
    ASSIGN_OR_RETURN(items, FindItemsWithinRadius(call, request, collection, searcher, warnings));
  } else {
    ASSIGN_OR_RETURN(items.selection, SelectItems(*snapshot, request.filter(), warnings, context));
  }
  reply.set_count(CountItems(items.selection));
  if (!request.group_by().empty()) {
    ASSIGN_OR_RETURN(const AttributePath path, AttributeResolver(*snapshot, warnings, context)
                                                   .ResolvePath(request.group_by(), "group_by"));
    if (path.empty()) {
      return WithField("group_by", InvalidArgument(R"(group_by is id, which no two items share; )"
                                                   R"(write "id" in quotes for an attribute)"));
    }
    MemoryReservation reservation(call);
    ASSIGN_OR_RETURN(const std::vector<GroupCount> groups,
                     CountGroups(*items.snapshot, items.selection, path, reservation, context));
    RETURN_IF_ERROR(AddGroups(groups, request.max_groups(), reply));
  }
  AddWarnings(warnings, reply);
  return OkStatus();
}

}  // namespace nearwell
