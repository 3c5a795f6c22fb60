#pragma once

#include <memory>

#include "core/collection/collection_view.h"
#include "server/distributed/shard_keeper.h"

namespace nearwell::distributed {

// Commits a call's write on the collection's leader, in one log entry with any concurrent ones.
// Apply() returns a conflict if the node turns out not to be the leader.
class LeaderWriter final : public CollectionWriter {
 public:
  // `leader_revision` is that of the key by which this node leads the collection of `head`.
  LeaderWriter(std::shared_ptr<Replica> replica, const ShardKeeper& keeper, const Head& head,
               etcd::Revision leader_revision)
      : replica_(std::move(replica)),
        keeper_(keeper),
        head_(head),
        leader_revision_(leader_revision) {}

  const Schema& schema() const override { return replica_->schema(); }
  StatusOr<WriteResult> Apply(const Write& write, const TaskContext& context) override;

 private:
  // Blocks while some shard has more unsealed writes than a node should hold.
  Status StallForTailMemory(const TaskContext& context) const;
  // Returns the shards on whose items the outcome of `writes` depends.
  ShardList ListReadShards(std::span<PendingWrite* const> writes) const;
  Status Commit(std::span<PendingWrite* const>& writes);

  const std::shared_ptr<Replica> replica_;
  const ShardKeeper& keeper_;
  const Head& head_;
  const etcd::Revision leader_revision_;
};

}  // namespace nearwell::distributed
