#pragma once

#include <memory>
#include <string>

#include "core/collection/collection_view.h"
#include "server/distributed/replica.h"

namespace nearwell::distributed {

// Some or all shards of a collection, on this node and at one position of the log.
class PinnedView final : public CollectionView {
 public:
  // `shards` must be open in `version`.
  static StatusOr<std::shared_ptr<PinnedView>> Create(std::shared_ptr<Replica> replica,
                                                      const stored::CollectionHead& head,
                                                      const std::string& name,
                                                      Replica::Version version, ShardList shards);

  CollectionId id() const override { return replica_->id(); }
  const Schema& schema() const override { return replica_->schema(); }
  std::shared_ptr<const CollectionConfig> config() const override { return config_; }
  ComputeResources& resources() const override { return replica_->engine().resources; }
  std::string GetSharingKey() const override;

  std::shared_ptr<const Snapshot> snapshot() const override {
    return {assembled_, &assembled_->snapshot};
  }
  // A tail is scanned, since only the shard's builder seals it.
  StatusOr<std::shared_ptr<const Snapshot>> GetIndexedSnapshot(
      const TaskContext& /*context*/) override {
    return snapshot();
  }
  Status Get(std::span<const std::string_view> ids, RecordVisitor visitor) const override;
  Status Export(RecordVisitor visitor) const override;

  // Prepares the space of `field` from all shards. It must precede a search of only some.
  Status PrepareSpace(uint32_t field, const TaskContext& context) const;

 private:
  PinnedView() = default;

  std::shared_ptr<Replica> replica_;
  std::shared_ptr<const CollectionConfig> config_;
  Replica::Version version_;
  ShardList shards_;
  std::shared_ptr<const ShardedSnapshot> assembled_;
};

}  // namespace nearwell::distributed
