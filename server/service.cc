#include "server/service.h"

#include "base/limits.h"
#include "core/search/calibrator.h"
#include "server/backup_calls.h"
#include "server/batch_search.h"
#include "server/convert.h"
#include "server/describe.h"
#include "server/handlers/calls.h"
#include "server/handlers/item_calls.h"
#include "server/paged_search.h"

namespace nearwell {
namespace {

using Message = Call::Message;

// Returns whether `stored` equals `requested`, ignoring descriptive options that `requested` omits,
// because an import adds those automatically.
bool MatchesConfig(CollectionConfig stored, const CollectionConfig& requested) {
  std::erase_if(stored.settings.options, [&](const auto& option) {
    return IsDescriptiveOption(option.first) && !requested.settings.options.contains(option.first);
  });
  return stored.Serialize({}) == requested.Serialize({});
}

// Only a valid name is logged, because any other may contain a line break.
template <typename Request>
void RecordCollection(const Request& request, Call& call) {
  if constexpr (requires { request.collection(); }) {
    if (CheckCollectionName(request.collection(), "collection").ok())
      call.collection = request.collection();
  }
}

// Adds what `request` asks for to `message`, a Collection or a FieldDescription.
template <typename Description>
Status MeasureField(const v1::GetCollectionRequest& request, const Snapshot& snapshot,
                    Searcher::Checkpoint checkpoint, Description& message) {
  if (request.with_distances()) {
    ASSIGN_OR_RETURN(const DistanceProfile profile, ProfileDistances(snapshot, checkpoint));
    if (profile.pairs > 0) *message.mutable_distances() = ToProto(profile);
  }
  if (request.with_recall()) {
    ASSIGN_OR_RETURN(const std::vector<RecallTrial> trials, MeasureRecall(snapshot, checkpoint));
    for (const RecallTrial& trial : trials)
      *(trial.target_recall < 1 ? message.add_target_trials() : message.add_quota_trials()) =
          ToProto(trial);
  }
  return OkStatus();
}

}  // namespace

template <typename Request, typename Reply>
Router::Handlers::value_type Service::MakeRoute(Status (Service::*handler)(Call&, const Request&,
                                                                           Reply&)) {
  return {Request::descriptor(), [=, this](Call& call, const Message* request, Message* reply) {
            RecordCollection(static_cast<const Request&>(*request), call);
            return (this->*handler)(call, static_cast<const Request&>(*request),
                                    static_cast<Reply&>(*reply));
          }};
}

template <typename Request>
Router::Handlers::value_type Service::MakeRoute(Status (Service::*handler)(Call&, const Request&)) {
  return {Request::descriptor(), [=, this](Call& call, const Message* request, Message* /*reply*/) {
            RecordCollection(static_cast<const Request&>(*request), call);
            return (this->*handler)(call, static_cast<const Request&>(*request));
          }};
}

Router::Handlers Service::CreateHandlers() {
  return {MakeRoute(&Service::CreateCollection),
          MakeRoute(&Service::GetCollection),
          MakeRoute(&Service::ListCollections),
          MakeRoute(&Service::DropCollection),
          MakeRoute(&Service::RenameCollection),
          MakeRoute(&Service::ListNodes),
          MakeRoute(&Service::Upsert),
          MakeRoute(&Service::Update),
          MakeRoute(&Service::List),
          MakeRoute(&Service::Count),
          MakeRoute(&Service::Delete),
          MakeRoute(&Service::Search),
          MakeRoute(&Service::Get),
          MakeRoute(&Service::Export),
          MakeRoute(&Service::Join),
          MakeRoute(&Service::Cluster),
          MakeRoute(&Service::Stem),
          MakeRoute(&Service::Optimize),
          MakeRoute(&Service::Backup),
          {v1::SearchBatchRequest::descriptor(),
           [this](Call& call, const Message* /*request*/, Message* /*reply*/) {
             return HandleSearchBatch(call, backend_);
           }},
          {v1::RestoreRequest::descriptor(),
           [this](Call& call, const Message* /*request*/, Message* reply) {
             return HandleRestore(call, backend_, static_cast<v1::RestoreResponse&>(*reply));
           }}};
}

template <typename Reply, typename Handler>
Status Service::RunStreamingTask(Call& call, const std::string& name, Handler handler) {
  ASSIGN_OR_RETURN(const auto collection, backend_.OpenView(call, name));
  ASSIGN_OR_RETURN(const MemoryReservation reservation,
                   call.ReserveForNewWork(
                       kStreamBytes + SearchExecutor(workers_.scratch_bytes()).scratch_bytes()));
  TaskContext task = call.CreateTaskContext();
  task.workers = &workers_;
  ReplyStream<Reply> replies(call);
  replies.ForwardProgress(task);
  RETURN_IF_ERROR(handler(*collection, task, replies));
  return replies.Flush();
}

Status Service::CreateCollection(Call& call, const v1::CreateCollectionRequest& request,
                                 v1::Collection& reply) {
  ASSIGN_OR_RETURN(CollectionConfig config, ToConfig(request));
  const ShardLayout layout = {request.shards(), request.replicas()};
  RETURN_IF_ERROR(backend_.CheckLayout(layout));
  if (request.validate_only()) {
    ASSIGN_OR_RETURN(const Schema schema, Schema::Create(std::move(config)));
    reply = ToProto(CollectionSummary{std::make_shared<const CollectionConfig>(schema.config),
                                      schema.CreateEmptySnapshot().dimensions});
    return OkStatus();
  }
  StatusOr<v1::Collection> description = backend_.Create(call, config, layout, std::nullopt);
  if (request.allow_existing() && absl::IsAlreadyExists(description.status()))
    description = DescribeIfEqual(call, request, config);
  ASSIGN_OR_RETURN(reply, std::move(description));
  return OkStatus();
}

StatusOr<v1::Collection> Service::DescribeIfEqual(Call& call,
                                                  const v1::CreateCollectionRequest& request,
                                                  const CollectionConfig& config) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const CollectionConfig> stored,
                   backend_.GetConfig(config.name));
  ASSIGN_OR_RETURN(v1::Collection description, backend_.Describe(call, config.name));
  const auto is_compatible = [](uint32_t requested_count, uint32_t count) {
    return requested_count == 0 || requested_count == std::max(count, 1U);
  };
  if (MatchesConfig(*stored, config) && is_compatible(request.shards(), description.shards()) &&
      is_compatible(request.replicas(), description.replicas())) {
    return description;
  }
  return WithReason(reason::kCollectionExists,
                    Error(StatusCode::kAlreadyExists,
                          "collection {} exists with different settings", Quote(config.name)));
}

Status Service::GetCollection(Call& call, const v1::GetCollectionRequest& request,
                              v1::Collection& reply) {
  ASSIGN_OR_RETURN(reply, backend_.Describe(call, request.collection()));
  if (!request.with_attributes() && !request.with_distances() && !request.with_recall())
    return OkStatus();
  ASSIGN_OR_RETURN(const auto collection, backend_.OpenView(call, request.collection()));
  if (!std::cmp_equal(reply.fields_size(), collection->schema().config.fields.size()))
    return BusyError("the collection is being replaced");
  if (request.with_attributes()) {
    ASSIGN_OR_RETURN(const std::vector<AttributeSummary> summaries,
                     SummarizeAttributes(*collection->snapshot(), call.CreateTaskContext()));
    for (const AttributeSummary& summary : summaries) *reply.add_attributes() = ToProto(summary);
  }
  if (!request.with_distances() && !request.with_recall()) return OkStatus();
  ASSIGN_OR_RETURN(const MemoryReservation reservation, call.ReserveForNewWork(kStreamBytes));
  Snapshot snapshot = *collection->snapshot();
  for (; snapshot.field < snapshot.spaces.size(); ++snapshot.field) {
    RETURN_IF_ERROR(snapshot.PrepareSpace(snapshot.field, call.CreateTaskContext()));
    if (request.with_recall())
      RETURN_IF_ERROR(CalibrateSegments(snapshot, call.CreateTaskContext()));
    const auto measure = [&](Searcher::Checkpoint checkpoint) {
      return reply.fields().empty()
                 ? MeasureField(request, snapshot, checkpoint, reply)
                 : MeasureField(request, snapshot, checkpoint,
                                *reply.mutable_fields(static_cast<int>(snapshot.field)));
    };
    RETURN_IF_ERROR(
        backend_.searcher().RunWithPermit(std::bind_front(&Call::CheckCancelled, &call), measure));
  }
  return OkStatus();
}

Status Service::ListCollections(Call& call, const v1::ListCollectionsRequest& request,
                                v1::ListCollectionsResponse& reply) {
  constexpr int kMaxCollectionsPerPage = 1000;
  size_t reply_bytes = 0;
  ASSIGN_OR_RETURN(std::vector<v1::Collection> descriptions,
                   backend_.List(call, request.page_token(), kMaxCollectionsPerPage + 1));
  for (v1::Collection& description : descriptions) {
    if (reply.collections_size() == kMaxCollectionsPerPage ||
        reply_bytes > limits::kReplyBytes / 2) {
      reply.set_next_page_token(description.collection());
      break;
    }
    reply_bytes += description.ByteSizeLong();
    *reply.add_collections() = std::move(description);
  }
  return OkStatus();
}

Status Service::DropCollection(Call& call, const v1::DropCollectionRequest& request,
                               v1::DropCollectionResponse& /*reply*/) {
  return backend_.Drop(call, request);
}

Status Service::RenameCollection(Call& /*call*/, const v1::RenameCollectionRequest& request,
                                 v1::RenameCollectionResponse& /*reply*/) {
  return backend_.Rename(request);
}

Status Service::ListNodes(Call& call, const v1::ListNodesRequest& request,
                          v1::ListNodesResponse& reply) {
  RETURN_IF_ERROR(backend_.ListNodes(call, request, reply));
  if (!request.collection().empty() || call.scope().is_unlimited()) return OkStatus();
  // The counts would include collections outside the token's scope.
  for (v1::Node& node : *reply.mutable_nodes()) {
    node.clear_assigned_shards();
    node.clear_warm_shards();
    node.clear_led_collections();
    node.clear_lag();
  }
  return OkStatus();
}

Status Service::Upsert(Call& call, const v1::UpsertRequest& request, v1::UpsertResponse& reply) {
  constexpr int kMinLowPriorityItems = 256;
  return backend_.Write(call, request.collection(), request, reply, [&](CollectionWriter& writer) {
    const auto upsert = [&] { return HandleUpsert(call, request, writer, reply); };
    return request.items_size() >= kMinLowPriorityItems ? workers_.MaybeRunAtLowPriority(upsert)
                                                        : upsert();
  });
}

Status Service::Update(Call& call, const v1::UpdateRequest& request, v1::UpdateResponse& reply) {
  return backend_.Write(call, request.collection(), request, reply, [&](CollectionWriter& writer) {
    return HandleUpdate(call, request, writer, reply);
  });
}

Status Service::Delete(Call& call, const v1::DeleteRequest& request, v1::DeleteResponse& reply) {
  return backend_.Write(call, request.collection(), request, reply, [&](CollectionWriter& writer) {
    return HandleDelete(call, request, writer, reply);
  });
}

Status Service::List(Call& call, const v1::ListRequest& request, v1::ListResponse& reply) {
  ASSIGN_OR_RETURN(const auto collection, backend_.OpenView(call, request.collection()));
  return HandleList(call, request, *collection, reply);
}

Status Service::Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply) {
  return backend_.Count(call, request, reply);
}

Status Service::Search(Call& call, const v1::SearchRequest& request, v1::SearchResponse& reply) {
  return backend_.RouteSearch(call, request, reply, [&]() -> Status {
    ASSIGN_OR_RETURN(const auto target, backend_.OpenSearchTarget(call, request.collection()));
    return HandleSearch(call, request, *target, cursor_cache_, reply);
  });
}

Status Service::Get(Call& call, const v1::GetRequest& request) {
  ASSIGN_OR_RETURN(const auto target, backend_.OpenSearchTarget(call, request.collection()));
  return HandleGet(call, request, target->collection());
}

Status Service::Export(Call& call, const v1::ExportRequest& request) {
  ASSIGN_OR_RETURN(const auto collection, backend_.OpenView(call, request.collection()));
  return HandleExport(call, request, *collection);
}

Status Service::Join(Call& call, const v1::JoinRequest& request) {
  return RunStreamingTask<v1::JoinResponse>(
      call, request.collection(),
      [&](CollectionView& collection, const TaskContext& task, auto& replies) {
        return HandleJoin(call, request, collection, backend_, task, replies);
      });
}

Status Service::Cluster(Call& call, const v1::ClusterRequest& request) {
  return RunStreamingTask<v1::ClusterResponse>(call, request.collection(),
                                               std::bind_front(HandleCluster, std::cref(request)));
}

Status Service::Stem(Call& call, const v1::StemRequest& request) {
  return RunStreamingTask<v1::StemResponse>(call, request.collection(),
                                            std::bind_front(HandleStem, std::cref(request)));
}

Status Service::Optimize(Call& call, const v1::OptimizeRequest& request) {
  const TaskContext task = CreateStageReporter(call);
  RETURN_IF_ERROR(backend_.BuildSegments(
      call, request.collection(),
      request.new_items_only() ? BuildGoal::kSeal : BuildGoal::kOptimize, task));
  return task.BeginStage("done");
}

Status Service::Backup(Call& call, const v1::BackupRequest& request) {
  ASSIGN_OR_RETURN(const auto collection, backend_.OpenView(call, request.collection()));
  return HandleBackup(call, *collection);
}

}  // namespace nearwell
