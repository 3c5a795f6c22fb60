#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "core/collection/write_queue.h"
#include "core/shard/sharded_snapshot.h"
#include "server/distributed/manifest_store.h"
#include "server/distributed/serial_attempts.h"

namespace nearwell::distributed {

using ShardList = std::vector<uint32_t>;  // Ascending.

// The open shards of a collection at one position of its log. A published version is immutable.
struct ReplicaVersion {
  using Clock = std::chrono::steady_clock;

  stored::LogState state;
  Spaces spaces;
  // Whether the statistics of `spaces` cover the collection. That takes every shard.
  bool has_statistics = false;
  std::map<uint32_t, std::shared_ptr<const ShardVersion>> shards{};
  Clock::time_point write_time = Clock::now();  // When this node applied the last entry.
};

// This node's copy of a distributed collection. Thread-safe.
//
// Any shard can be opened on any node: its manifest is loaded, later log entries are applied, and
// its pages are fetched as they are read. A shard is warm if they have all been downloaded in
// advance.
class Replica {
 public:
  using Clock = ReplicaVersion::Clock;
  using Version = std::shared_ptr<const ReplicaVersion>;

  static StatusOr<std::shared_ptr<Replica>> Create(Engine& engine,
                                                   const stored::CollectionHead& head);

  CollectionId id() const { return id_; }
  const Schema& schema() const { return schema_; }
  const ShardList& all_shards() const { return all_shards_; }
  const ShardBuilder& builder() const { return builder_; }
  Engine& engine() const { return engine_; }
  WriteQueue& write_queue() { return write_queue_; }
  // Returns the config that `head` names, with `name` as its name.
  StatusOr<std::shared_ptr<const CollectionConfig>> GetConfig(const stored::CollectionHead& head,
                                                              const std::string& name);

  Version current() const;
  // Returns a version at `state` or later in which `shards` are open, with any statistics.
  StatusOr<Version> GetLatestVersion(const stored::LogState& state, const ShardList& shards);
  // Like GetLatestVersion(), but exactly at `state`. Returns a conflict if that is no longer
  // retained.
  StatusOr<Version> GetExactVersion(const stored::LogState& state, const ShardList& shards);
  // Returns the snapshot of `shards`, which must be open in `version`.
  ShardedSnapshot Assemble(const ReplicaVersion& version, const ShardList& shards) const;
  // Returns a partial snapshot with no shards.
  ShardedSnapshot CreateEmptySnapshot(const stored::LogState& state) const;

  // Applies the log up to `state` to the open shards.
  Status CatchUp(const stored::LogState& state);
  // Switches the open `shard` to its current manifest. With `stays_warm`, it downloads new pages
  // first.
  Status Refresh(uint32_t shard, bool stays_warm);
  Status Download(const ShardVersion& shard) const;
  bool IsDownloaded(const ShardVersion& shard) const;
  // Runs ShardBuilder::Build() on `shard` as of `state` or later, and publishes the result. After a
  // failure, which may be a conflict, `unoptimized` is unchanged.
  Status Build(const stored::LogState& state, uint32_t shard, SequenceRange& unoptimized,
               const TaskContext& context);
  bool IsBuilding(uint32_t shard) const { return controls_[shard].is_building; }

  // Discards old versions, and closes the shards that are neither `held` nor used since
  // `cutoff_time`. Returns whether any remains open.
  bool CloseIdleShards(const std::set<uint32_t>& held, Clock::time_point cutoff_time);

 private:
  struct ShardControl {
    std::atomic<Clock::time_point> last_use_time{};
    SerialAttempts loads;
    std::atomic<bool> is_building = false;
  };

  Replica(Engine& engine, const stored::CollectionHead& head, Schema schema);

  // Returns null unless a retained version has the position, or a later one if `allows_later`.
  Version FindVersion(uint64_t position, bool allows_later, const ShardList& shards) const;
  StatusOr<Version> GetVersion(const stored::LogState& state, bool allows_later,
                               const ShardList& requested_shards);
  Status CatchUpLocked(const stored::LogState& state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(update_mutex_);
  // Applies the log up to `position` to `version`, and calls `on_entry` after each entry.
  Status Advance(ReplicaVersion& version, uint64_t position, absl::FunctionRef<void()> on_entry);
  // This must run within the shard's `loads`.
  Status LoadShard(uint32_t shard, bool downloads);
  // Computes the statistics if they are missing and every shard is open.
  Status ComputeStatistics();
  void Publish(ReplicaVersion version) ABSL_EXCLUSIVE_LOCKS_REQUIRED(update_mutex_);
  void DiscardOldVersions();

  Engine& engine_;
  const CollectionId id_;
  const Schema schema_;
  const ShardList all_shards_;
  const bool needs_statistics_;
  const ShardBuilder builder_;
  ManifestStore manifests_{engine_, id_, schema_, builder_};
  WriteQueue write_queue_;
  std::vector<ShardControl> controls_;
  SerialAttempts catch_ups_;

  // This is held from reading the current version to publishing the next, within any
  // SerialAttempts.
  Mutex update_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable Mutex mutex_;
  std::deque<Version> history_ ABSL_GUARDED_BY(mutex_);  // In order of position, and never empty.
  std::string config_key_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const CollectionConfig> config_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const MemoryReservation> statistics_memory_ ABSL_GUARDED_BY(update_mutex_);
};

}  // namespace nearwell::distributed
