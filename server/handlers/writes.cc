// Handlers of the Upsert, Update and Delete calls.
#include "server/convert.h"
#include "server/handlers/item_calls.h"

namespace nearwell {
namespace {

// Sets `filter` unless `text` is empty.
Status ParseOptionalFilter(const std::string& text, std::string_view field,
                           std::optional<Filter>& filter) {
  if (text.empty()) return OkStatus();
  ASSIGN_OR_RETURN(filter, Filter::Parse(text, field));
  return OkStatus();
}

// Applies `write` to the items that an UpdateRequest or a DeleteRequest selects.
template <typename Request>
StatusOr<WriteResult> ApplyToTargets(Call& call, const Request& request,
                                     CollectionWriter& collection, Write write) {
  if (!request.ids().empty() && !request.filter().empty()) {
    return InvalidArgument(
        "both ids and filter are set; expected one of them. To test the items of ids, use "
        "condition");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string_view> ids, ToIds(request.ids()));
  write.target_ids = ids;
  RETURN_IF_ERROR(ParseOptionalFilter(request.filter(), "filter", write.target_filter));
  RETURN_IF_ERROR(ParseOptionalFilter(request.condition(), "condition", write.condition));
  return collection.Apply(write, call.CreateTaskContext());
}

StatusOr<AttributeEdit> ToEdit(const v1::UpdateRequest& request) {
  if (request.set().fields().empty() && request.unset().empty())
    return InvalidArgument("set and unset are both empty; expected an attribute to change");
  RETURN_IF_ERROR(CheckNameList(request.unset(), "unset"));
  AttributeEdit edit;
  ASSIGN_OR_RETURN(edit.set, EncodeAttributes(request.set(), "set"));
  for (const std::string& name : request.unset()) {
    ASSIGN_OR_RETURN(AttributePath path, ParsePath(name, "unset"));
    if (path.empty()) {
      return WithField("unset", InvalidArgument(R"(unset has id, which is the item's own; write )"
                                                R"("id" in quotes for an attribute of that name)"));
    }
    if (request.set().fields().contains(path.front()))
      return WithField("unset",
                       InvalidArgument("{} is in both set and unset", Quote(path.front())));
    edit.unset.push_back(std::move(path));
  }
  std::ranges::sort(edit.unset);
  return edit;
}

}  // namespace

Status HandleUpsert(Call& call, const v1::UpsertRequest& request, CollectionWriter& collection,
                    v1::UpsertResponse& reply) {
  ItemViews views;
  RETURN_IF_ERROR(views.Assign(request.items(), collection.schema()));
  Write write = {.upserts = views.items(),
                 .keep_existing = request.keep_existing(),
                 .options = {request.options().begin(), request.options().end()}};
  RETURN_IF_ERROR(
      ParseOptionalFilter(request.delete_filter(), "delete_filter", write.target_filter));
  RETURN_IF_ERROR(ParseOptionalFilter(request.condition(), "condition", write.condition));
  if (request.has_unless_within()) {
    RETURN_IF_ERROR(CheckRadius(request.unless_within(), "unless_within"));
    ASSIGN_OR_RETURN(write.unless_within_field, collection.schema().FindField(request.field()));
    const FieldSchema& field = collection.schema().fields[write.unless_within_field];
    if (!field.metric->traits.can_find_duplicates()) {
      return WithField(
          "unless_within",
          InvalidArgument(
              "metric {} {}, so unless_within cannot find duplicates with it", field.metric->name,
              field.metric->traits.is_symmetric ? "can be negative" : "is not symmetric"));
    }
    write.unless_within = RoundToFraction(request.unless_within(), field.space->max_denominator());
  }
  ASSIGN_OR_RETURN(const WriteResult result, collection.Apply(write, call.CreateTaskContext()));
  reply.set_stored(static_cast<uint32_t>(result.stored_count));
  reply.set_deleted(static_cast<uint32_t>(result.target_count));
  for (const auto& [index, match_id, distance] : result.near_duplicates) {
    v1::SkippedItem& skipped = *reply.add_skipped();
    skipped.set_index(static_cast<uint32_t>(index));
    skipped.mutable_id()->assign(write.upserts[index].id);
    skipped.set_match(match_id);
    skipped.set_distance(distance);
  }
  AddWarnings(result.warnings, reply);
  return OkStatus();
}

Status HandleUpdate(Call& call, const v1::UpdateRequest& request, CollectionWriter& collection,
                    v1::UpdateResponse& reply) {
  if (request.ids().empty() && request.filter().empty()) {
    return InvalidArgument(
        "ids and filter are both empty; to update every item, use the filter id IS NOT NULL");
  }
  RETURN_IF_ERROR(WithField("set", CheckAttributeNames(request.set(), collection.schema())));
  ASSIGN_OR_RETURN(AttributeEdit edit, ToEdit(request));
  ASSIGN_OR_RETURN(const WriteResult result,
                   ApplyToTargets(call, request, collection, {.edit = std::move(edit)}));
  reply.set_updated(static_cast<uint32_t>(result.target_count));
  AddWarnings(result.warnings, reply);
  return OkStatus();
}

Status HandleDelete(Call& call, const v1::DeleteRequest& request, CollectionWriter& collection,
                    v1::DeleteResponse& reply) {
  ASSIGN_OR_RETURN(const WriteResult result, ApplyToTargets(call, request, collection, {}));
  reply.set_deleted(static_cast<uint32_t>(result.target_count));
  AddWarnings(result.warnings, reply);
  return OkStatus();
}

}  // namespace nearwell
