#include "server/distributed/shard_reader.h"

#include "server/convert.h"
#include "server/describe.h"
#include "server/distributed/search_messages.h"
#include "server/handlers/item_calls.h"

namespace nearwell::distributed {
namespace {

// Adds items to a response, and accounts for their memory.
class ItemEncoder {
 public:
  explicit ItemEncoder(Call& call) : reservation_(call) {}

  Status Encode(const ItemView& item, wire::StoredItem& message) {
    constexpr size_t kReservationStep = size_t{64} << 10;
    bytes_ += item.bytes() + sizeof(message);
    if (bytes_ > kMaxBytes)
      return TooLargeError("the items of one node exceed the limit for a response");
    EncodeItem(item, message);
    return reservation_.GrowTo(RoundUp(bytes_, kReservationStep));
  }
  // Returns whether another answer is likely to fit.
  bool has_room() const { return bytes_ < kMaxBytes / 4; }

 private:
  static constexpr size_t kMaxBytes = size_t{64} << 20;

  MemoryReservation reservation_;
  size_t bytes_ = 0;
};

// Returns the part of `quota` that falls to the shards of `request`. The parts add up to the whole.
uint32_t DivideQuota(uint32_t quota, const wire::ReadShardsRequest& request) {
  if (quota == kUnlimited) return quota;
  const uint32_t shard_count = request.head().shard_count();
  uint32_t part = 0;
  for (const uint32_t shard : request.shards())
    part += quota / shard_count + (shard < quota % shard_count ? 1 : 0);
  return part;
}

Status EncodeAnswer(const SearchResults& results, const Answer& answer, FieldMask fields,
                    const Projection& projection, ItemEncoder& encoder,
                    wire::ShardAnswer& message) {
  EncodeWork(answer, message);
  const size_t clause_count = answer.clause_work.size();
  std::string scratch;
  Status status;
  const auto add_hit = [&](const Hit& hit, const ItemView& item) {
    const auto distances = std::span(answer.clause_distances)
                               .subspan(message.hits_size() * clause_count, clause_count);
    wire::StoredItem& out = *message.add_hits();
    out.set_distance(hit.distance);
    out.mutable_clause_distances()->Assign(distances.begin(), distances.end());
    status = encoder.Encode(projection.Apply(item, scratch), out);
    return status.ok();
  };
  RETURN_IF_ERROR(results.FetchHits(answer, 0, SIZE_MAX, fields, add_hit).status());
  return status;
}

Status ReadItems(Call& call, const v1::GetRequest& request, const PinnedView& view,
                 wire::ReadShardsResponse& response) {
  const std::vector<std::string_view> ids(std::from_range, request.ids());
  ItemEncoder encoder(call);
  return view.Get(ids, [&](const Record& record) {
    wire::StoredItem& message = *response.add_items();
    message.set_sequence(record.sequence);
    return encoder.Encode(record.item, message);
  });
}

}  // namespace

Status ShardReader::Read(Call& call, const wire::ReadShardsRequest& request,
                         wire::ReadShardsResponse& response) {
  ASSIGN_OR_RETURN(std::shared_ptr<Replica> replica, replicas_.GetOrCreate(request.head()));
  ShardList shards(std::from_range, request.shards());
  if (!std::ranges::includes(replica->all_shards(), shards))
    return InvalidArgument("the request has an unknown shard");
  ASSIGN_OR_RETURN(Replica::Version version,
                   replica->GetExactVersion(request.head().log(), shards));
  ASSIGN_OR_RETURN(const std::shared_ptr<PinnedView> view,
                   PinnedView::Create(std::move(replica), request.head(), request.collection(),
                                      std::move(version), std::move(shards)));
  if (request.has_search()) return Search(call, request, *view, response);
  if (request.has_get()) return ReadItems(call, request.get(), *view, response);

  if (request.has_describe()) {
    *response.mutable_description() = ToProto(*view);
  } else if (request.has_count()) {
    for (uint32_t field = 0; HasRadius(request.count()) && field < view->schema().fields.size();
         ++field)
      RETURN_IF_ERROR(view->PrepareSpace(field, call.CreateTaskContext()));
    RETURN_IF_ERROR(
        HandleCount(call, request.count(), *view, searcher_, *response.mutable_count()));
  } else {
    return absl::UnimplementedError("this node does not know the kind of read");
  }
  return OkStatus();
}

Status ShardReader::Search(Call& call, const wire::ReadShardsRequest& request,
                           const PinnedView& view, wire::ReadShardsResponse& response) {
  const wire::ShardSearch& search = request.search();
  const TaskContext context = call.CreateTaskContext();
  ASSIGN_OR_RETURN(const std::vector<ResolvedQuery> queries, DecodeQueries(search, view));
  ASSIGN_OR_RETURN(SearchOptions options, DecodeOptions(search, queries.front()));
  for (const ResolvedQuery& query : queries) {
    if (query.clauses.empty()) RETURN_IF_ERROR(view.PrepareSpace(query.field, context));
    for (const Clause& clause : query.clauses)
      RETURN_IF_ERROR(view.PrepareSpace(clause.field, context));
  }
  options.params.quota = DivideQuota(options.params.quota, request);

  Warnings warnings;
  const Snapshot& snapshot = *queries.front().snapshot;
  AttributeResolver resolver(snapshot, warnings, context);
  ASSIGN_OR_RETURN(Projection projection, Projection::Resolve(search.select(), resolver));
  if (NeedsSecondSearch(queries.front(), options)) projection = {};
  if (!queries.front().clauses.empty() && options.fusion == Fusion::kReciprocalRank) {
    // The nearest items of each clause in the collection are among those of its shards, so every
    // ranked item is a candidate.
    RETURN_IF_ERROR(CheckSearchNames(snapshot, options, {}, warnings, context));
    options.params.k = kUnlimited;
    options.params.radius = kInfinity;
    options.group_by = options.tie_break = "";
  }

  MemoryReservation reservation(call);
  const auto check_cancelled = [&] { return call.CheckCancelled(); };
  ASSIGN_OR_RETURN(
      const SearchResults results,
      queries.size() == 1
          ? searcher_.Search(view, queries.front(), options, check_cancelled, reservation)
          : searcher_.SearchBatch(view, queries, options, check_cancelled, reservation));
  ItemEncoder encoder(call);
  for (const Answer& answer : results.answers) {
    if (!encoder.has_room()) break;
    RETURN_IF_ERROR(EncodeAnswer(results, answer, search.returned_fields(), projection, encoder,
                                 *response.add_answers()));
  }
  wire::SearchSummary& summary = *response.mutable_search_summary();
  summary.set_micros_per_query(results.micros_per_query);
  summary.set_has_warnings(!warnings.empty() || !results.warnings.empty());
  const SearchExtent extent = results.GetExtent();
  summary.set_item_count(extent.item_count);
  summary.set_segment_count(extent.segment_count);
  summary.mutable_block_counts()->Assign(extent.block_counts.begin(), extent.block_counts.end());
  return OkStatus();
}

}  // namespace nearwell::distributed
