#pragma once

#include "core/query/cursor_cache.h"
#include "server/backend.h"

namespace nearwell {

// Implements the RPC handlers.
class Service {
 public:
  explicit Service(Backend& backend)
      : backend_(backend),
        workers_(backend.resources().workers),
        cursor_cache_(backend.resources().memory.cursor_bytes()) {}

  Router::Handlers CreateHandlers();

  CursorCache& cursor_cache() { return cursor_cache_; }

 private:
  Status CreateCollection(Call& call, const v1::CreateCollectionRequest& request,
                          v1::Collection& reply);
  Status GetCollection(Call& call, const v1::GetCollectionRequest& request, v1::Collection& reply);
  Status ListCollections(Call& call, const v1::ListCollectionsRequest& request,
                         v1::ListCollectionsResponse& reply);
  Status DropCollection(Call& call, const v1::DropCollectionRequest& request,
                        v1::DropCollectionResponse& reply);
  Status RenameCollection(Call& call, const v1::RenameCollectionRequest& request,
                          v1::RenameCollectionResponse& reply);
  Status ListNodes(Call& call, const v1::ListNodesRequest& request, v1::ListNodesResponse& reply);
  Status Update(Call& call, const v1::UpdateRequest& request, v1::UpdateResponse& reply);
  Status List(Call& call, const v1::ListRequest& request, v1::ListResponse& reply);
  Status Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply);
  Status Upsert(Call& call, const v1::UpsertRequest& request, v1::UpsertResponse& reply);
  Status Delete(Call& call, const v1::DeleteRequest& request, v1::DeleteResponse& reply);
  Status Search(Call& call, const v1::SearchRequest& request, v1::SearchResponse& reply);

  Status Get(Call& call, const v1::GetRequest& request);
  Status Export(Call& call, const v1::ExportRequest& request);
  Status Join(Call& call, const v1::JoinRequest& request);
  Status Cluster(Call& call, const v1::ClusterRequest& request);
  Status Stem(Call& call, const v1::StemRequest& request);
  Status Optimize(Call& call, const v1::OptimizeRequest& request);
  Status Backup(Call& call, const v1::BackupRequest& request);

  template <typename Request, typename Reply>
  Router::Handlers::value_type MakeRoute(Status (Service::*handler)(Call&, const Request&, Reply&));
  template <typename Request>
  Router::Handlers::value_type MakeRoute(Status (Service::*handler)(Call&, const Request&));

  // Returns the description of the collection that `request` names, if it has just those settings.
  StatusOr<v1::Collection> DescribeIfEqual(Call& call, const v1::CreateCollectionRequest& request,
                                           const CollectionConfig& config);
  // Runs a long, parallel call on the collection `name`. `handler` receives the collection, a
  // TaskContext and a ReplyStream.
  template <typename Reply, typename Handler>
  Status RunStreamingTask(Call& call, const std::string& name, Handler handler);

  Backend& backend_;
  Workers& workers_;
  CursorCache cursor_cache_;
};

}  // namespace nearwell
