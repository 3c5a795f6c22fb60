// The boundary between the API's handlers and the mode of the server.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/collection/build_step.h"
#include "core/query/searcher.h"
#include "nearwell/v1/nearwell.pb.h"
#include "server/router.h"
#include "server/search_reply.h"

namespace nearwell {

// A collection as one call searches it.
class SearchTarget {
 public:
  using CheckCancelled = Searcher::Checkpoint;

  virtual ~SearchTarget() = default;

  virtual CollectionReader& collection() = 0;
  // These have the contracts of Searcher's methods. The hits can be fetched in `format`.
  virtual StatusOr<SearchResults> Search(const ResolvedQuery& query, const SearchOptions& options,
                                         const ReplyFormat& format, CheckCancelled check_cancelled,
                                         MemoryReservation& reservation) = 0;
  virtual StatusOr<SearchResults> SearchBatch(std::span<const ResolvedQuery> queries,
                                              const SearchOptions& options,
                                              const ReplyFormat& format,
                                              CheckCancelled check_cancelled,
                                              MemoryReservation& reservation) = 0;
};

// As in CreateCollectionRequest, where 0 selects the default.
struct ShardLayout {
  uint32_t shard_count = 0;
  uint32_t replica_count = 0;
};

// Owns the collections: LocalBackend in a data directory, and distributed::Node as part of a
// cluster. Thread-safe.
class Backend {
 public:
  using ItemSink = absl::FunctionRef<Status(std::span<const ItemView>)>;
  using ItemSource = absl::FunctionRef<Status(ItemSink)>;
  using MetricSink =
      absl::FunctionRef<void(const std::string& name, const std::string& help, uint64_t value)>;

  struct Health {
    bool serves_reads = true;
    bool serves_writes = true;
  };

  virtual ~Backend() = default;

  // Call these in order: before the first call, with the address that the server has bound; once it
  // accepts calls; when it is asked to stop; and after the last call.
  virtual Status Start(const std::string& address) = 0;
  virtual Status Announce() { return OkStatus(); }
  virtual void Drain() {}
  virtual Status Stop() = 0;
  // Returns the services that the server offers besides the API, whose handlers are given.
  virtual std::vector<Router::Routes> CreateExtraRoutes(const Router::Handlers& /*api_handlers*/) {
    return {};
  }

  virtual ComputeResources& resources() = 0;
  virtual Searcher& searcher() = 0;
  virtual Health GetHealth() const = 0;
  virtual void CollectMetrics(MetricSink add_metric) = 0;
  virtual Status ListNodes(Call& call, const v1::ListNodesRequest& request,
                           v1::ListNodesResponse& reply) = 0;

  virtual Status CheckLayout(ShardLayout layout) const = 0;
  // Returns the description of the new collection. With `source`, it becomes visible only once it
  // has all of those items and they are indexed.
  virtual StatusOr<v1::Collection> Create(Call& call, CollectionConfig config, ShardLayout layout,
                                          std::optional<ItemSource> source) = 0;
  virtual Status Rename(const v1::RenameCollectionRequest& request) = 0;
  virtual Status Drop(Call& call, const v1::DropCollectionRequest& request) = 0;
  virtual StatusOr<std::shared_ptr<const CollectionConfig>> GetConfig(const std::string& name) = 0;
  virtual StatusOr<v1::Collection> Describe(Call& call, const std::string& name) = 0;
  // Describes, without their segments, up to `max_count` collections of the call's scope, in order
  // of name from `first_name`.
  virtual StatusOr<std::vector<v1::Collection>> List(Call& call, const std::string& first_name,
                                                     size_t max_count) = 0;

  // Each of these sees every write that was acknowledged before it was opened.
  virtual StatusOr<std::shared_ptr<CollectionView>> OpenView(Call& call,
                                                             const std::string& name) = 0;
  virtual StatusOr<std::shared_ptr<SearchTarget>> OpenSearchTarget(Call& call,
                                                                   const std::string& name) = 0;

  // Runs `handler`, perhaps more than once, or obtains `reply` to `request` from the node that
  // writes the collection `name`.
  virtual Status Write(Call& call, const std::string& name, const Call::Message& request,
                       Call::Message& reply,
                       absl::FunctionRef<Status(CollectionWriter&)> handler) = 0;
  // Runs `handler`, or obtains `reply` from the node that has the cursor of the request's page
  // token.
  virtual Status RouteSearch(Call& /*call*/, const v1::SearchRequest& /*request*/,
                             v1::SearchResponse& /*reply*/, absl::FunctionRef<Status()> handler) {
    return handler();
  }
  virtual Status Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply) = 0;
  virtual Status BuildSegments(Call& call, const std::string& name, BuildGoal goal,
                               const TaskContext& task) = 0;
};

}  // namespace nearwell
