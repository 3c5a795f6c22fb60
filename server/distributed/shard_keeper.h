#pragma once

#include <map>
#include <set>

#include "core/runtime/job_queue.h"
#include "server/distributed/cluster_view.h"
#include "server/distributed/membership.h"
#include "server/distributed/replica_set.h"
#include "server/distributed/storage_monitor.h"

namespace nearwell::distributed {

// Keeps the shards that are assigned to this node warm and up to date, builds those of which it is
// the first replica, and gives up the others once their new nodes are warm. It acts on changes of
// the ClusterView, and makes no request while there are none. Thread-safe.
class ShardKeeper {
 public:
  ShardKeeper(Engine& engine, ReplicaSet& replicas, const ClusterView& cluster,
              const Membership& membership, StorageMonitor& monitor, SealPolicy sealing);
  ~ShardKeeper() { Stop(); }

  // Queues whatever the collection `id` now needs.
  void Notify(CollectionId id) { ScheduleReconcile(id, Clock::now()); }
  void Stop();

  std::set<uint32_t> GetWarmShards(CollectionId id) const;
  // Returns the shards that the placement gives to this node.
  std::set<uint32_t> GetAssignedShards(const stored::CollectionHead& head) const;
  // Returns whether each shard that is warm here is also warm on a node that is not draining.
  bool IsRedundant() const;
  // Returns whether writes after `head` must wait until its shards have been sealed.
  bool MustStall(const Head& head) const;

 private:
  using Clock = JobQueue::Clock;

  struct Failure {
    Clock::time_point first_time;
    Clock::time_point retry_time;
  };

  void ScheduleReconcile(CollectionId id, Clock::time_point due_time);
  // Logs a failure of background work, and tries again after a delay.
  void HandleFailure(CollectionId id, const Status& status);
  // Returns the assigned shards, and those that are warm here but not yet on all of their nodes.
  std::set<uint32_t> GetHeldShards(const CollectionRecord& record) const;

  Status Reconcile(CollectionId id);
  void SetUnsealedWeight(CollectionId id, uint64_t weight);
  Status PublishWarmShards(CollectionId id, const CollectionRecord& record);
  // Runs `job` for the collection `id` on `queue`, and then reconciles it again.
  void ScheduleJob(JobQueue& queue, JobQueue::Key key, CollectionId id,
                   std::function<Status(const TaskContext&)> job);
  // Opens and downloads the held shards.
  Status WarmShards(CollectionId id);
  // Switches every open shard to its current manifest, which frees its tail.
  Status RefreshShards(CollectionId id);
  // Returns whether a collection with unsealed writes of `weight` reaches `limit`, alone or as a
  // sizeable part of all that are open here.
  bool ExceedsLimit(uint64_t weight, uint64_t limit) const;
  void ScheduleBuilds(const Head& head, Replica& replica);
  // Returns nullopt if `shard` needs no build.
  std::optional<Clock::time_point> GetBuildTime(const Replica& replica,
                                                const ReplicaVersion& version,
                                                uint32_t shard) const;
  Status Build(CollectionId id, uint32_t shard, const TaskContext& context);
  void ScheduleSweep();

  Engine& engine_;
  ReplicaSet& replicas_;
  const ClusterView& cluster_;
  const Membership& membership_;
  StorageMonitor& monitor_;
  const SealPolicy sealing_;
  const Clock::time_point start_time_ = Clock::now();
  std::atomic<Clock::time_point> next_log_time_{};
  mutable Mutex mutex_;
  std::map<CollectionId, std::set<uint32_t>> warm_shards_ ABSL_GUARDED_BY(mutex_);
  std::map<CollectionId, Failure> failures_ ABSL_GUARDED_BY(mutex_);
  std::map<CollectionId, uint64_t> unsealed_weights_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> total_unsealed_weight_ = 0;
  // A long download must delay neither the log nor the release of tails.
  JobQueue follow_queue_;
  JobQueue refresh_queue_;
  JobQueue warm_queue_;
};

}  // namespace nearwell::distributed
