#include "server/distributed/routed_collection.h"

#include <ranges>

#include "core/collection/statistics.h"
#include "core/shard/log_section.h"
#include "server/convert.h"
#include "server/distributed/errors.h"
#include "server/distributed/gather.h"
#include "server/distributed/search_messages.h"
#include "server/handlers/item_calls.h"

namespace nearwell::distributed {
namespace {

constexpr std::chrono::seconds kReadRetryTimeout{10};
// A Get of more ids than this streams from the whole view, so that it need not hold its items.
constexpr size_t kMaxScatteredIds = 4096;

// Returns whether each shard's part of the quota leaves it room for k hits of its own.
bool CanDivideQuota(const SearchParams& params, uint32_t shard_count) {
  return params.quota == kUnlimited ||
         params.quota / shard_count >= (params.k == kUnlimited ? 1 : params.k);
}

Status MakeChangedItemError() {
  return MarkRetryable(
      absl::UnavailableError("the item of a query by id changed during the search; try again"));
}

FieldMask GetSearchedFields(std::span<const ResolvedQuery> queries) {
  FieldMask fields = kNoFields;
  for (const ResolvedQuery& query : queries) {
    if (query.clauses.empty()) fields |= FieldMask{1} << query.field;
    for (const Clause& clause : query.clauses) fields |= FieldMask{1} << clause.field;
  }
  return fields;
}

}  // namespace

RoutedCollection::RoutedCollection(Call& call, Head head, std::shared_ptr<Replica> replica,
                                   Scatter& scatter, Searcher& searcher)
    : call_(call),
      replica_(std::move(replica)),
      scatter_(scatter),
      searcher_(searcher),
      empty_snapshot_(
          std::make_shared<const Snapshot>(replica_->CreateEmptySnapshot(head.log()).snapshot)),
      head_(std::make_shared<const Head>(std::move(head))) {}

Status RoutedCollection::ReadWithRetry(absl::FunctionRef<Status(const Head&)> read) const {
  MutexLock lock(mutex_);
  std::shared_ptr<const Head> head = head_;
  lock.Unlock();
  Status status = read(*head);
  if (!IsConflict(status)) return status;
  bool is_replaced = false;
  return RetryConflicts(
      kReadRetryTimeout, [&] { return is_replaced || call_.cancelled(); },
      [&]() -> Status {
        ASSIGN_OR_RETURN(std::optional<Head> latest,
                         replica_->engine().storage.FindHead(head->name));
        is_replaced = !latest || latest->id() != id();
        if (is_replaced)
          return MakeConflictError("the collection was dropped or renamed during the call");
        head = std::make_shared<const Head>(*std::move(latest));
        if (const MutexLock head_lock(mutex_); head->mod_revision > head_->mod_revision)
          head_ = head;
        return read(*head);
      });
}

StatusOr<std::shared_ptr<PinnedView>> RoutedCollection::OpenWholeViewAt(const Head& head) const {
  ASSIGN_OR_RETURN(Replica::Version version,
                   replica_->GetLatestVersion(head.log(), replica_->all_shards()));
  return PinnedView::Create(replica_, head.record, head.name, std::move(version),
                            replica_->all_shards());
}

StatusOr<std::shared_ptr<PinnedView>> RoutedCollection::OpenWholeView() const {
  std::shared_ptr<PinnedView> view;
  RETURN_IF_ERROR(ReadWithRetry([&](const Head& head) -> Status {
    ASSIGN_OR_RETURN(view, OpenWholeViewAt(head));
    return OkStatus();
  }));
  return view;
}

Status RoutedCollection::Get(std::span<const std::string_view> ids, RecordVisitor visitor) const {
  if (ids.size() <= kMaxScatteredIds) {
    Status status = ReadWithRetry([&](const Head& head) { return GetAt(head, ids, visitor); });
    if (!IsTooLarge(status)) return status;
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<PinnedView> view, OpenWholeView());
  return view->Get(ids, visitor);
}

Status RoutedCollection::GetAt(const Head& head, std::span<const std::string_view> ids,
                               RecordVisitor visitor) const {
  std::map<std::string_view, const wire::StoredItem*> items;
  std::set<uint32_t> shards;
  wire::ReadShardsRequest request;
  for (const std::string_view id : ids) {
    if (!items.try_emplace(id).second) continue;
    request.mutable_get()->add_ids(id.data(), id.size());
    shards.insert(GetShardIndex(id, head.record.shard_count()));
  }
  MemoryReservation reservation(call_);
  ASSIGN_OR_RETURN(const Scatter::Responses responses,
                   scatter_.Read(call_, head, {std::from_range, shards}, request, reservation));
  for (const wire::ReadShardsResponse& response : responses) {
    for (const wire::StoredItem& item : response.items()) items[item.id()] = &item;
  }
  for (const std::string_view id : ids) {
    if (const wire::StoredItem* const item = items[id])
      RETURN_IF_ERROR(visitor({item->sequence(), DecodeItem(*item)}));
  }
  return OkStatus();
}

StatusOr<CollectionReader::ResolvedItem> RoutedCollection::Resolve(std::string_view id) {
  ResolvedItem resolved;
  RETURN_IF_ERROR(ReadWithRetry([&](const Head& head) {
    return GetAt(head, {&id, 1}, [&](const Record& record) {
      resolved = {empty_snapshot_, std::string(record.item.object), record.sequence};
      const MutexLock lock(mutex_);
      resolved_ids_.try_emplace(record.sequence, std::string(id), head.log().position());
      return OkStatus();
    });
  }));
  if (!resolved.snapshot) return MakeItemNotFoundError(id);
  return resolved;
}

Status RoutedCollection::CheckResolvedIds(const Head& head,
                                          std::span<const ResolvedQuery> queries) const {
  for (const ResolvedQuery& query : queries) {
    if (!query.sequence) continue;
    MutexLock lock(mutex_);
    const ResolvedId origin = resolved_ids_.at(*query.sequence);
    lock.Unlock();
    if (origin.position == head.log().position()) continue;
    bool is_unchanged = false;
    const std::string_view id = origin.id;
    RETURN_IF_ERROR(GetAt(head, {&id, 1}, [&](const Record& record) {
      is_unchanged = record.sequence == query.sequence;
      return OkStatus();
    }));
    if (!is_unchanged) return MakeChangedItemError();
  }
  return OkStatus();
}

StatusOr<SearchResults> RoutedCollection::SearchBatch(std::span<const ResolvedQuery> queries,
                                                      const SearchOptions& options,
                                                      const ReplyFormat& format,
                                                      CheckCancelled check_cancelled,
                                                      MemoryReservation& reservation) {
  StatusOr<SearchResults> results;
  RETURN_IF_ERROR(ReadWithRetry([&](const Head& head) -> Status {
    RETURN_IF_ERROR(check_cancelled());
    reservation.ShrinkTo(0);
    RETURN_IF_ERROR(CheckResolvedIds(head, queries));
    const bool is_divisible = CanDivideQuota(options.params, head.record.shard_count());
    if (is_divisible) results = SearchShards(head, queries, options, format, reservation);
    if (!is_divisible || IsTooLarge(results.status()))
      results = SearchWholeView(head, {std::from_range, queries}, options, format, reservation);
    return results.status();
  }));
  return results;
}

StatusOr<SearchResults> RoutedCollection::SearchShards(const Head& head,
                                                       std::span<const ResolvedQuery> queries,
                                                       const SearchOptions& options,
                                                       const ReplyFormat& format,
                                                       MemoryReservation& reservation) const {
  const bool needs_second_search = NeedsSecondSearch(queries.front(), options);
  const FieldMask searched_fields = GetSearchedFields(queries);
  // A second search needs the statistics of this position, which a slow first one would outlast.
  const bool needs_statistics = needs_second_search && HasStatistics(*empty_snapshot_);
  ASSIGN_OR_RETURN(const Replica::Version version,
                   replica_->GetExactVersion(
                       head.log(), needs_statistics ? replica_->all_shards() : ShardList()));
  wire::ReadShardsRequest request;
  wire::ShardSearch& search = *request.mutable_search();
  EncodeSearch(queries, options, search);
  search.mutable_select()->Assign(format.selected_names.begin(), format.selected_names.end());
  search.set_returned_fields(format.fields | (needs_second_search ? searched_fields : kNoFields));
  ASSIGN_OR_RETURN(Scatter::Responses responses,
                   scatter_.Read(call_, head, replica_->all_shards(), request, reservation));
  ASSIGN_OR_RETURN(GatheredAnswers gathered, GatherAnswers(std::move(responses), queries.size()));
  SearchResults& results = gathered.results;
  results.snapshot = SelectField(empty_snapshot_, queries.front().field);
  if (!options.group_by.empty() && HasOverlappingGroups(results, options.group_by))
    return SearchWholeView(head, {std::from_range, queries}, options, format, reservation);
  if (gathered.has_warnings) {
    ASSIGN_OR_RETURN(const std::shared_ptr<PinnedView> view, OpenWholeViewAt(head));
    RETURN_IF_ERROR(CheckSearchNames(*view->snapshot(), options, format.selected_names,
                                     results.warnings, call_.CreateTaskContext()));
  }
  if (!needs_second_search) {
    for (Answer& answer : results.answers) KeepNearest(options.params.k, answer);
    return std::move(results);
  }

  ASSIGN_OR_RETURN(const std::shared_ptr<PinnedView> view,
                   PinnedView::Create(replica_, head.record, head.name, version, {}));
  for (uint32_t field = 0; field < schema().fields.size(); ++field) {
    if ((searched_fields >> field & 1) != 0)
      RETURN_IF_ERROR(view->PrepareSpace(field, call_.CreateTaskContext()));
  }
  for (auto [query, answer] : std::views::zip(queries, results.answers))
    RETURN_IF_ERROR(
        SearchCandidates(*view, *results.gathered, query, options, searcher_, call_, answer));
  return std::move(results);
}

StatusOr<SearchResults> RoutedCollection::SearchWholeView(const Head& head,
                                                          std::vector<ResolvedQuery> queries,
                                                          const SearchOptions& options,
                                                          const ReplyFormat& format,
                                                          MemoryReservation& reservation) const {
  ASSIGN_OR_RETURN(const std::shared_ptr<PinnedView> view, OpenWholeViewAt(head));
  const std::shared_ptr<const Snapshot> snapshot = view->snapshot();
  // A later head may have fixed a dimension that the queries were not checked against.
  if (snapshot->dimensions != empty_snapshot_->dimensions)
    return MarkRetryable(
        absl::UnavailableError("the collection got its first items during the search; try again"));
  for (ResolvedQuery& query : queries) {
    query.snapshot = snapshot;
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item,
                     query.sequence ? snapshot->Find(*query.sequence) : std::optional<ItemRef>());
    if (query.sequence && !(item && snapshot->segments[item->segment].IsLive(item->slot)))
      return MakeChangedItemError();
  }
  Warnings warnings;
  RETURN_IF_ERROR(CheckSearchNames(*snapshot, options, format.selected_names, warnings,
                                   call_.CreateTaskContext()));
  ASSIGN_OR_RETURN(SearchResults results, searcher_.SearchBatch(
                                              *view, queries, options,
                                              [&] { return call_.CheckCancelled(); }, reservation));
  results.warnings = std::move(warnings);
  return results;
}

Status RoutedCollection::Count(const v1::CountRequest& request, v1::CountResponse& reply) const {
  bool needs_whole_view = request.has_id() || !request.group_by().empty();
  if (!needs_whole_view) {
    wire::ReadShardsRequest shard_request;
    *shard_request.mutable_count() = request;
    RETURN_IF_ERROR(ReadWithRetry([&](const Head& head) -> Status {
      MemoryReservation reservation(call_);
      ASSIGN_OR_RETURN(
          const Scatter::Responses responses,
          scatter_.Read(call_, head, replica_->all_shards(), shard_request, reservation));
      for (const wire::ReadShardsResponse& response : responses) {
        reply.set_count(reply.count() + response.count().count());
        needs_whole_view |= !response.count().warnings().empty();
      }
      return OkStatus();
    }));
  }
  if (!needs_whole_view) return OkStatus();
  ASSIGN_OR_RETURN(const std::shared_ptr<PinnedView> view, OpenWholeView());
  return HandleCount(call_, request, *view, searcher_, reply);
}

StatusOr<v1::Collection> RoutedCollection::Describe() const {
  wire::ReadShardsRequest request;
  request.mutable_describe();
  v1::Collection description;
  RETURN_IF_ERROR(ReadWithRetry([&](const Head& head) -> Status {
    MemoryReservation reservation(call_);
    ASSIGN_OR_RETURN(const Scatter::Responses responses,
                     scatter_.Read(call_, head, replica_->all_shards(), request, reservation));
    description = responses.front().description();
    for (const wire::ReadShardsResponse& response : responses | std::views::drop(1)) {
      const v1::Collection& part = response.description();
      description.set_items(description.items() + part.items());
      description.set_unindexed_items(description.unindexed_items() + part.unindexed_items());
      description.mutable_segments()->MergeFrom(part.segments());
      for (auto [field, part_field] : std::views::zip(*description.mutable_fields(), part.fields()))
        field.set_items(field.items() + part_field.items());
    }
    description.set_shards(head.record.shard_count());
    description.set_replicas(head.record.replica_count());
    return OkStatus();
  }));
  return description;
}

}  // namespace nearwell::distributed
