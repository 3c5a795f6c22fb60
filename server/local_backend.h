#pragma once

#include "core/collection/catalog.h"
#include "server/backend.h"

namespace nearwell {

// Serves the collections of one data directory.
class LocalBackend final : public Backend {
 public:
  explicit LocalBackend(std::unique_ptr<Catalog> catalog)
      : catalog_(std::move(catalog)), searcher_(catalog_->resources().workers) {}

  Status Start(const std::string& address) override;
  // Flushes the write-ahead log to SST files, where corruption affects one collection rather than
  // all.
  Status Stop() override { return store().Flush(); }

  ComputeResources& resources() override { return catalog_->resources(); }
  Searcher& searcher() override { return searcher_; }
  // Writes are served if the store accepts them and has found no corrupt record.
  Health GetHealth() const override {
    return {true, store().CheckWritable().ok() && store().corruption().ok()};
  }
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

  StatusOr<std::shared_ptr<CollectionView>> OpenView(Call& /*call*/,
                                                     const std::string& name) override {
    return catalog_->Find(name);
  }
  StatusOr<std::shared_ptr<SearchTarget>> OpenSearchTarget(Call& call,
                                                           const std::string& name) override;

  Status Write(Call& call, const std::string& name, const Call::Message& request,
               Call::Message& reply, absl::FunctionRef<Status(CollectionWriter&)> handler) override;
  Status Count(Call& call, const v1::CountRequest& request, v1::CountResponse& reply) override;
  Status BuildSegments(Call& call, const std::string& name, BuildGoal goal,
                       const TaskContext& task) override;

 private:
  Store& store() const { return *catalog_->resources().store; }

  const std::unique_ptr<Catalog> catalog_;
  Searcher searcher_;
  std::string address_;
};

}  // namespace nearwell
