#include "server/local_backend.h"

#include "server/describe.h"
#include "server/handlers/item_calls.h"
#include "server/metrics.h"

namespace nearwell {
namespace {

class LocalSearchTarget final : public SearchTarget {
 public:
  LocalSearchTarget(std::shared_ptr<Collection> collection, Searcher& searcher)
      : collection_(std::move(collection)), searcher_(searcher) {}

  CollectionReader& collection() override { return *collection_; }

  StatusOr<SearchResults> Search(const ResolvedQuery& query, const SearchOptions& options,
                                 const ReplyFormat& /*format*/, CheckCancelled check_cancelled,
                                 MemoryReservation& reservation) override {
    return searcher_.Search(*collection_, query, options, check_cancelled, reservation);
  }

  StatusOr<SearchResults> SearchBatch(std::span<const ResolvedQuery> queries,
                                      const SearchOptions& options, const ReplyFormat& /*format*/,
                                      CheckCancelled check_cancelled,
                                      MemoryReservation& reservation) override {
    return searcher_.SearchBatch(*collection_, queries, options, check_cancelled, reservation);
  }

 private:
  const std::shared_ptr<Collection> collection_;
  Searcher& searcher_;
};

}  // namespace

Status LocalBackend::Start(const std::string& address) {
  address_ = address;
  return OkStatus();
}

void LocalBackend::CollectMetrics(MetricSink add_metric) {
  HeldData held{.open_collection_count = catalog_->CountOpenCollections(),
                .unindexed_bytes = catalog_->resources().tails.total_bytes()};
  for (const CollectionSummary& summary : catalog_->List()) held.Add(summary);
  held.CollectMetrics(add_metric);
  add_metric("writable", "1 if writes are accepted, otherwise 0.",
             store().CheckWritable().ok() ? 1 : 0);
  add_metric("damaged", "1 if corrupt records have been detected, otherwise 0.",
             store().corruption().ok() ? 0 : 1);
}

Status LocalBackend::ListNodes(Call& /*call*/, const v1::ListNodesRequest& request,
                               v1::ListNodesResponse& reply) {
  if (!request.collection().empty()) RETURN_IF_ERROR(catalog_->Find(request.collection()).status());
  v1::Node& node = *reply.add_nodes();
  node.set_address(address_);
  node.set_state("serving");
  node.set_version(NEARWELL_VERSION);
  return OkStatus();
}

// A request for replicas is refused, since ignoring it would leave one copy where the caller
// expects several.
Status LocalBackend::CheckLayout(ShardLayout layout) const {
  if (layout.shard_count <= 1 && layout.replica_count <= 1) return OkStatus();
  const std::string_view field = layout.shard_count > 1 ? "shards" : "replicas";
  return WithField(field, Error(StatusCode::kFailedPrecondition,
                                "{} is above 1, but this server is not distributed; start it with "
                                "--etcd and --object-store",
                                field));
}

StatusOr<v1::Collection> LocalBackend::Create(Call& call, CollectionConfig config,
                                              ShardLayout /*layout*/,
                                              std::optional<ItemSource> source) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection,
                   source
                       ? catalog_->CreateFrom(std::move(config), *source, call.CreateTaskContext())
                       : catalog_->Create(std::move(config)));
  return ToProto(*collection);
}

Status LocalBackend::Rename(const v1::RenameCollectionRequest& request) {
  return catalog_->Rename(request.collection(), request.new_name(), request.replace());
}

Status LocalBackend::Drop(Call& /*call*/, const v1::DropCollectionRequest& request) {
  return catalog_->Drop(request.collection(), request.only_if_empty());
}

StatusOr<std::shared_ptr<const CollectionConfig>> LocalBackend::GetConfig(const std::string& name) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_->Find(name));
  return collection->config();
}

StatusOr<v1::Collection> LocalBackend::Describe(Call& /*call*/, const std::string& name) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_->Find(name));
  return ToProto(*collection);
}

StatusOr<std::vector<v1::Collection>> LocalBackend::List(Call& call, const std::string& first_name,
                                                         size_t max_count) {
  std::vector<v1::Collection> descriptions;
  for (const CollectionSummary& summary : catalog_->List(
           first_name, max_count, std::bind_front(&CollectionScope::Contains, &call.scope())))
    descriptions.push_back(ToProto(summary));
  return descriptions;
}

StatusOr<std::shared_ptr<SearchTarget>> LocalBackend::OpenSearchTarget(Call& /*call*/,
                                                                       const std::string& name) {
  ASSIGN_OR_RETURN(std::shared_ptr<Collection> collection, catalog_->Find(name));
  return std::make_shared<LocalSearchTarget>(std::move(collection), searcher_);
}

Status LocalBackend::Write(Call& /*call*/, const std::string& name,
                           const Call::Message& /*request*/, Call::Message& /*reply*/,
                           absl::FunctionRef<Status(CollectionWriter&)> handler) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_->Find(name));
  return handler(*collection);
}

Status LocalBackend::Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection,
                   catalog_->Find(request.collection()));
  return HandleCount(call, request, *collection, searcher_, reply);
}

Status LocalBackend::BuildSegments(Call& /*call*/, const std::string& name, BuildGoal goal,
                                   const TaskContext& task) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_->Find(name));
  return collection->BuildSegments(goal, task);
}

}  // namespace nearwell
