#pragma once

#include <memory>

#include "base/random_id.h"
#include "core/collection/catalog.h"
#include "server/backend.h"
#include "server/distributed/collection_directory.h"
#include "server/distributed/garbage_collector.h"
#include "server/distributed/routed_collection.h"
#include "server/distributed/shard_keeper.h"
#include "server/tls.h"

namespace nearwell::distributed {

// One member of a cluster, which can coordinate any call. Its methods are defined in node.cc,
// node_collections.cc and node_status.cc.
class Node final : public Backend {
 public:
  static constexpr std::string_view kCacheDirectory = "shard-cache";

  // Uses the directory of `local_settings` as a cache. `workers` must outlive the node.
  static StatusOr<std::unique_ptr<Node>> Open(const Settings& settings,
                                              const Catalog::Settings& local_settings,
                                              const TlsSettings& tls, Workers& workers);
  ~Node() override;

  Status Start(const std::string& address) override;
  // Joins the cluster, once a call to the advertised address has reached this process.
  Status Announce() override;
  // Hands over its roles, and returns once its shards are warm elsewhere.
  void Drain() override;
  Status Stop() override;
  std::vector<Router::Routes> CreateExtraRoutes(const Router::Handlers& api_handlers) override;

  ComputeResources& resources() override { return resources_; }
  Searcher& searcher() override { return searcher_; }
  Health GetHealth() const override;
  void CollectMetrics(MetricSink add_metric) override;
  Status ListNodes(Call& call, const v1::ListNodesRequest& request,
                   v1::ListNodesResponse& reply) override;

  Status CheckLayout(ShardLayout layout) const override;
  StatusOr<v1::Collection> Create(Call& call, CollectionConfig config, ShardLayout layout,
                                  std::optional<ItemSource> source) override;
  Status Rename(const v1::RenameCollectionRequest& request) override;
  Status Drop(Call& call, const v1::DropCollectionRequest& request) override;
  StatusOr<std::shared_ptr<const CollectionConfig>> GetConfig(const std::string& name) override;
  StatusOr<v1::Collection> Describe(Call& call, const std::string& name) override;
  StatusOr<std::vector<v1::Collection>> List(Call& call, const std::string& first_name,
                                             size_t max_count) override;

  StatusOr<std::shared_ptr<CollectionView>> OpenView(Call& call, const std::string& name) override;
  StatusOr<std::shared_ptr<SearchTarget>> OpenSearchTarget(Call& call,
                                                           const std::string& name) override {
    return Route(call, name);
  }

  Status Write(Call& call, const std::string& name, const Call::Message& request,
               Call::Message& reply, absl::FunctionRef<Status(CollectionWriter&)> handler) override;
  Status RouteSearch(Call& call, const v1::SearchRequest& request, v1::SearchResponse& reply,
                     absl::FunctionRef<Status()> handler) override;
  Status Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply) override;
  Status BuildSegments(Call& call, const std::string& name, BuildGoal goal,
                       const TaskContext& task) override;

 private:
  Node(Settings settings, const Catalog::Settings& local_settings, Workers& workers,
       std::unique_ptr<SharedStorage> storage, std::unique_ptr<SharedSegmentStore> segments,
       std::shared_ptr<grpc::ChannelCredentials> peer_credentials);

  // Makes the requests to etcd and the object store fail, now and later.
  void CancelRequests();
  // Implements SharedLog::PeerFetcher.
  std::string FetchLogRange(const std::string& node, const std::string& key, uint64_t offset,
                            uint64_t size);
  // Runs `attempt`, which changes the cluster, until it has no conflict or a new leader is overdue.
  Status RetryWrite(absl::FunctionRef<bool()> is_cancelled, absl::FunctionRef<Status()> attempt);
  StatusOr<std::shared_ptr<RoutedCollection>> Route(Call& call, const std::string& name);
  StatusOr<std::shared_ptr<RoutedCollection>> Route(Call& call, Head head);
  // Runs `handler` if this node leads the collection or, with `may_claim`, can. Otherwise it sets
  // `leader`, to an empty string if there is none.
  Status WriteIfLeader(const Head& head, bool may_claim,
                       absl::FunctionRef<Status(CollectionWriter&)> handler,
                       std::optional<std::string>& leader);
  Status ForwardWrite(Call& call, const std::string& leader, const Call::Message& request,
                      Call::Message& reply);
  // Fills the hidden collection `hidden_name` from `source`, and then renames it.
  Status Restore(Call& call, const std::string& hidden_name, const std::string& name,
                 ItemSource source);
  Status BuildShards(Call& call, const Head& head, BuildGoal goal, const TaskContext& task);
  Status BuildShard(const wire::BuildShardRequest& request, const TaskContext& task);
  // With `collection`, the result covers only that one.
  v1::Node GetStatus(std::optional<CollectionId> collection) const;

  const Settings settings_;
  const uint64_t instance_id_ = GenerateRandomId();
  const std::unique_ptr<SharedStorage> storage_;
  const std::unique_ptr<SharedSegmentStore> segments_;
  ComputeResources resources_;
  Engine engine_{*storage_, *segments_, resources_};
  ReplicaSet replicas_{engine_};
  CollectionDirectory directory_{*storage_};
  ClusterView cluster_{*storage_};
  Membership membership_{*storage_, std::chrono::seconds(settings_.lease_seconds)};
  const Access peer_access_{{.tokens = {{storage_->credential()}}}};
  PeerClient peers_;
  Searcher searcher_{resources_.workers};
  ShardReader shard_reader_{replicas_, searcher_};
  Scatter scatter_{cluster_, membership_, peers_, shard_reader_};
  StorageMonitor monitor_{engine_, cluster_, membership_};
  ShardKeeper keeper_;
  GarbageCollector collector_{*storage_, *segments_, membership_,
                              std::chrono::seconds(settings_.gc_seconds)};
  JobQueue shutdown_timer_;
};

}  // namespace nearwell::distributed
