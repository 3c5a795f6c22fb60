// The life cycle of a node, and its routing of calls to other nodes.
#include "server/distributed/node.h"

#include <spdlog/spdlog.h>

#include "base/concurrent_io.h"
#include "base/rpc/decode_status.h"
#include "server/distributed/errors.h"
#include "server/distributed/leader_writer.h"
#include "server/reply_stream.h"
#include "storage/private_directory.h"

namespace nearwell::distributed {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::minutes kMaxDrainTime{2};
constexpr std::chrono::seconds kPingTimeout{1};
constexpr char kNodeSeparator = '@';

template <typename Request, typename Handler>
void AddHandler(Router::Handlers& handlers, Handler handler) {
  handlers[Request::descriptor()] = [=](Call& call, const Call::Message* request,
                                        Call::Message* reply) {
    return handler(call, static_cast<const Request&>(*request), reply);
  };
}

}  // namespace

StatusOr<std::unique_ptr<Node>> Node::Open(const Settings& settings,
                                           const Catalog::Settings& local_settings,
                                           const TlsSettings& tls, Workers& workers) {
  const std::filesystem::path& directory = local_settings.directory;
  if (std::error_code error; exists(directory / "records", error)) {
    return Error(StatusCode::kFailedPrecondition,
                 "{} has the data of a single server, which a node does not read; give --data a "
                 "new directory, and move collections by backup and restore",
                 directory.string());
  }
  ASSIGN_OR_RETURN(auto peer_credentials, MakePeerCredentials(tls));
  RETURN_IF_ERROR(CreatePrivateDirectory(directory));
  ASSIGN_OR_RETURN(std::unique_ptr<SharedStorage> storage, SharedStorage::Open(settings));
  StatusOr<std::unique_ptr<SharedSegmentStore>> segments =
      SharedSegmentStore::Open(directory / kCacheDirectory, storage->objects());
  if (!segments.ok())
    return AddContext(fmt::format("cannot open the data directory {}", directory.string()),
                      segments.status());
  return std::unique_ptr<Node>(new Node(settings, local_settings, workers, std::move(storage),
                                        *std::move(segments), std::move(peer_credentials)));
}

Node::Node(Settings settings, const Catalog::Settings& local_settings, Workers& workers,
           std::unique_ptr<SharedStorage> storage, std::unique_ptr<SharedSegmentStore> segments,
           std::shared_ptr<grpc::ChannelCredentials> peer_credentials)
    : settings_(std::move(settings)),
      storage_(std::move(storage)),
      segments_(std::move(segments)),
      resources_({local_settings.memory_bytes}, workers),
      peers_(std::move(peer_credentials), storage_->credential()),
      keeper_(engine_, replicas_, cluster_, membership_, monitor_, local_settings.sealing) {}

Node::~Node() { Stop().IgnoreError(); }

Status Node::Start(const std::string& address) {
  membership_.set_address(settings_.advertise.empty() ? address : settings_.advertise);
  engine_.log.SetPeers(membership_.address(), std::bind_front(&Node::FetchLogRange, this));
  return cluster_.Start(std::bind_front(&ShardKeeper::Notify, &keeper_));
}

// A member that others cannot reach would block the writes that it leads.
Status Node::Announce() {
  constexpr std::chrono::seconds kTimeout{5};
  const std::string& address = membership_.address();
  wire::PingResponse pong;
  const Status status = RetryConflicts(
      kTimeout, [] { return false; },
      [&] {
        const Status ping_status =
            peers_.Invoke(address, nullptr, wire::PingRequest(), pong, kTimeout);
        return WithReason(reason::kClusterChanged, ping_status);
      });
  if (!status.ok() || pong.instance_id() != instance_id_) {
    return Error(StatusCode::kFailedPrecondition,
                 "other nodes would not reach this one at {}; check --advertise, and with TLS "
                 "--tls-peer-ca: {}",
                 address, status.ok() ? "another node has that address" : GetStatusMessage(status));
  }
  RETURN_IF_ERROR(membership_.Join());
  collector_.Start();
  return OkStatus();
}

void Node::Drain() {
  segments_->KeepCopies();
  const Status status = monitor_.Withdraw(Membership::DrainCause::kShutdown);
  const auto deadline = JobQueue::Clock::now() + kMaxDrainTime;
  // Clients check a node's health once a second, and move on before it stops.
  if (cluster_.GetMembers()->size() > 1) std::this_thread::sleep_for(1200ms);
  while (status.ok() && membership_.IsConnected() && !keeper_.IsRedundant() &&
         JobQueue::Clock::now() < deadline)
    std::this_thread::sleep_for(50ms);
  if (!status.ok()) spdlog::warn("cannot hand over to other nodes: {}", GetStatusMessage(status));
  membership_.Leave();
  // The server waits for its calls, which must not outlast their grace period in a retry.
  shutdown_timer_.Schedule(0, JobQueue::Clock::now() + 3s,
                           [this](const TaskContext& /*context*/) { CancelRequests(); });
}

void Node::CancelRequests() {
  storage_->objects().Cancel();
  storage_->etcd().Cancel();
}

Status Node::Stop() {
  segments_->KeepCopies();
  membership_.Leave();
  CancelRequests();
  cluster_.Stop();
  collector_.Stop();
  keeper_.Stop();
  monitor_.Stop();
  return OkStatus();
}

std::vector<Router::Routes> Node::CreateExtraRoutes(const Router::Handlers& api_handlers) {
  Router::Handlers handlers = api_handlers;
  AddHandler<wire::PingRequest>(handlers, [this](Call&, const auto&, Call::Message* reply) {
    static_cast<wire::PingResponse&>(*reply).set_instance_id(instance_id_);
    return OkStatus();
  });
  AddHandler<wire::ReadShardsRequest>(
      handlers, [this](Call& call, const auto& request, Call::Message* reply) {
        return shard_reader_.Read(call, request, static_cast<wire::ReadShardsResponse&>(*reply));
      });
  AddHandler<wire::ReadLogRequest>(handlers, [this](Call&, const auto& request,
                                                    Call::Message* reply) {
    if (const auto slice = engine_.log.FindInCache(request.key(), request.offset(), request.size()))
      static_cast<wire::ReadLogResponse&>(*reply).mutable_data()->assign(slice->bytes);
    return OkStatus();
  });
  AddHandler<wire::BuildShardRequest>(handlers,
                                      [this](Call& call, const auto& request, Call::Message*) {
                                        return BuildShard(request, CreateStageReporter(call));
                                      });
  return {{*wire::PingRequest::descriptor()->file()->service(0), std::move(handlers), peer_access_,
           /*is_for_peers=*/true}};
}

std::string Node::FetchLogRange(const std::string& node, const std::string& key, uint64_t offset,
                                uint64_t size) {
  constexpr std::chrono::milliseconds kTimeout{250};
  wire::ReadLogRequest request;
  request.set_key(key);
  request.set_offset(offset);
  request.set_size(size);
  wire::ReadLogResponse reply;
  if (cluster_.GetMembers()->contains(node))
    peers_.Invoke(node, nullptr, request, reply, kTimeout).IgnoreError();
  return std::move(*reply.mutable_data());
}

StatusOr<std::shared_ptr<RoutedCollection>> Node::Route(Call& call, const std::string& name) {
  ASSIGN_OR_RETURN(Head head, directory_.Find(name));
  return Route(call, std::move(head));
}

StatusOr<std::shared_ptr<RoutedCollection>> Node::Route(Call& call, Head head) {
  ASSIGN_OR_RETURN(std::shared_ptr<Replica> replica, replicas_.GetOrCreate(head.record));
  return std::make_shared<RoutedCollection>(call, std::move(head), std::move(replica), scatter_,
                                            searcher_);
}

StatusOr<std::shared_ptr<CollectionView>> Node::OpenView(Call& call, const std::string& name) {
  ASSIGN_OR_RETURN(const std::shared_ptr<RoutedCollection> collection, Route(call, name));
  return collection->OpenWholeView();
}

Status Node::Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply) {
  ASSIGN_OR_RETURN(const std::shared_ptr<RoutedCollection> collection,
                   Route(call, request.collection()));
  return collection->Count(request, reply);
}

Status Node::RouteSearch(Call& call, const v1::SearchRequest& request, v1::SearchResponse& reply,
                         absl::FunctionRef<Status()> handler) {
  const size_t separator = request.page_token().find(kNodeSeparator);
  const std::string node =
      separator == std::string::npos ? "" : request.page_token().substr(separator + 1);
  // A token is the client's input, so it selects only among the members.
  if (!call.is_from_peer && node != membership_.address() &&
      cluster_.GetMembers()->contains(node)) {
    Status status = peers_.Invoke(node, &call, request, reply);
    if (!IsPeerFailure(status)) return status;
    RETURN_IF_ERROR(call.CheckCancelled());
  }
  // A second attempt finds the collection that has replaced the first.
  Status status = handler();
  if (IsConflict(status)) status = handler();
  if (!reply.next_page_token().empty())
    *reply.mutable_next_page_token() += kNodeSeparator + membership_.address();
  return status;
}

Status Node::RetryWrite(absl::FunctionRef<bool()> is_cancelled,
                        absl::FunctionRef<Status()> attempt) {
  const Status status =
      RetryConflicts(2 * membership_.lease_duration() + 5s, is_cancelled, attempt);
  monitor_.ReportFailure(status);
  return MarkRetryable(status);
}

Status Node::Write(Call& call, const std::string& name, const Call::Message& request,
                   Call::Message& reply, absl::FunctionRef<Status(CollectionWriter&)> handler) {
  // The node that forwarded a write decides where to send it next.
  return RetryWrite(
      [&] { return call.is_from_peer || call.cancelled(); },
      [&]() -> Status {
        ASSIGN_OR_RETURN(const Head head, directory_.Find(name));
        std::optional<std::string> leader;
        RETURN_IF_ERROR(WriteIfLeader(head, !membership_.is_draining(), handler, leader));
        if (!leader) return OkStatus();
        if (call.is_from_peer) return MakeConflictError("the leader has changed");
        if (!leader->empty()) return ForwardWrite(call, *leader, request, reply);
        std::vector<std::string> others = cluster_.ListServingNodes();
        std::erase(others, membership_.address());
        if (others.empty()) return absl::UnavailableError("every node is stopping");
        return ForwardWrite(call, others[head.id() % others.size()], request, reply);
      });
}

Status Node::WriteIfLeader(const Head& head, bool may_claim,
                           absl::FunctionRef<Status(CollectionWriter&)> handler,
                           std::optional<std::string>& leader) {
  ASSIGN_OR_RETURN(
      Membership::Holder holder,
      membership_.FindOrClaimRole(Keys::Make(storage_->keys().leaders, head.id()), may_claim));
  if (holder.address != membership_.address()) {
    leader = std::move(holder.address);
    return OkStatus();
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Replica> replica, replicas_.GetOrCreate(head.record));
  LeaderWriter writer(std::move(replica), keeper_, head, holder.revision);
  return handler(writer);
}

// A write that is sent to a dead node has an unknown outcome, so a ping goes first. If that fails,
// the write waits for the node's lease to expire.
Status Node::ForwardWrite(Call& call, const std::string& leader, const Call::Message& request,
                          Call::Message& reply) {
  wire::PingResponse pong;
  if (const Status status = peers_.Invoke(leader, &call, wire::PingRequest(), pong, kPingTimeout);
      !status.ok())
    return MakeConflictError(
        fmt::format("cannot reach the leader {}: {}", leader, GetStatusMessage(status)));
  const Status status = peers_.Invoke(leader, &call, request, reply);
  return IsPeerFailure(status) ? MakeUnknownOutcomeError(AddContext("the leader " + leader, status))
                               : status;
}

Status Node::BuildSegments(Call& call, const std::string& name, BuildGoal goal,
                           const TaskContext& task) {
  ASSIGN_OR_RETURN(const Head head, directory_.Find(name));
  return MarkRetryable(BuildShards(call, head, goal, task));
}

Status Node::BuildShards(Call& call, const Head& head, BuildGoal goal, const TaskContext& task) {
  const std::shared_ptr<const Placement> placement = cluster_.GetPlacement(head.record);
  std::map<std::string, ShardList> shards_by_node;
  for (uint32_t shard = 0; shard < placement->size(); ++shard)
    shards_by_node[(*placement)[shard].empty() ? membership_.address()
                                               : (*placement)[shard].front()]
        .push_back(shard);
  Mutex stage_mutex;
  TaskContext shard_task = task.WithoutProgress();
  shard_task.on_stage = [&](std::string_view stage) {
    const MutexLock lock(stage_mutex);
    if (task.on_stage) task.on_stage(stage);
  };
  const auto build_remotely = [&](const std::string& node, const wire::BuildShardRequest& request) {
    const PeerClient::Connection connection = peers_.Connect(node, &call);
    const auto reader = connection.peer->stub.BuildShard(connection.context.get(), request);
    for (v1::OptimizeResponse progress; reader->Read(&progress);)
      shard_task.on_stage(progress.stage());
    return FromGrpc(reader->Finish());
  };
  return ForEachConcurrently(
      shards_by_node.size(), shards_by_node.size(), [&](size_t index) -> Status {
        const auto& [node, shards] =
            *std::next(shards_by_node.begin(), static_cast<ptrdiff_t>(index));
        wire::BuildShardRequest request;
        *request.mutable_head() = head.record;
        request.set_new_items_only(goal == BuildGoal::kSeal);
        for (const uint32_t shard : shards) {
          request.set_shard(shard);
          // Any node can build any shard, so this one stands in for a builder that fails.
          const Status status = node == membership_.address() ? absl::UnavailableError("")
                                                              : build_remotely(node, request);
          RETURN_IF_ERROR(task.Check());
          RETURN_IF_ERROR(IsPeerFailure(status) ? BuildShard(request, shard_task) : status);
        }
        return OkStatus();
      });
}

Status Node::BuildShard(const wire::BuildShardRequest& request, const TaskContext& task) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, replicas_.GetOrCreate(request.head()));
  if (request.shard() >= replica->all_shards().size())
    return InvalidArgument("the request has an unknown shard");
  constexpr int kMaxConflicts = 8;
  // Each step of an optimization is published, with the tail sealed, so that writes never wait for
  // the whole.
  SequenceRange unoptimized = {0,
                               request.new_items_only() ? 0 : request.head().log().next_sequence()};
  for (int conflict_count = 0;;) {
    for (; replica->IsBuilding(request.shard()); std::this_thread::sleep_for(10ms))
      RETURN_IF_ERROR(task.Check());
    Status status = replica->Build(request.head().log(), request.shard(), unoptimized, task);
    if (status.ok() ? unoptimized.begin >= unoptimized.end
                    : !IsConflict(status) || ++conflict_count == kMaxConflicts)
      return status;
  }
}

}  // namespace nearwell::distributed
