#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "server/distributed/placement.h"
#include "server/distributed/shared_storage.h"

namespace nearwell::distributed {

// What etcd says about one collection.
struct CollectionRecord {
  struct Manifest {
    etcd::Revision revision = 0;
    uint64_t weight = 0;  // That of the log at its position.
  };

  std::optional<Head> head;  // Unset once the collection has been dropped.
  std::string leader;
  std::map<uint32_t, Manifest> manifests;
  std::map<std::string, std::set<uint32_t>> warm_shards;  // Keyed by node.

  Manifest GetManifest(uint32_t shard) const {
    const auto found = manifests.find(shard);
    return found == manifests.end() ? Manifest() : found->second;
  }
  // Returns the weight of the entries up to `log` that some shard's manifest lacks.
  uint64_t GetUnsealedWeight(const stored::LogState& log) const {
    uint64_t sealed_weight = log.weight();
    for (uint32_t shard = 0; head && shard < head->record.shard_count(); ++shard)
      sealed_weight = std::min(sealed_weight, GetManifest(shard).weight);
    return log.weight() - sealed_weight;
  }
  bool IsWarm(const std::string& node, uint32_t shard) const {
    const auto found = warm_shards.find(node);
    return found != warm_shards.end() && found->second.contains(shard);
  }
};

// A copy of the cluster's state in etcd, which a watch keeps nearly current. It guides routing and
// background work, and no answer depends on it. Thread-safe.
class ClusterView {
 public:
  using Members = std::map<std::string, stored::NodeRecord>;  // Keyed by address.
  // This is called on the watch's thread for each collection whose record or placement has changed.
  using Listener = std::function<void(CollectionId)>;

  explicit ClusterView(SharedStorage& storage) : storage_(storage) {}

  // Returns once the view has the current state.
  Status Start(Listener listener);
  void Stop() { thread_ = {}; }

  std::shared_ptr<const Members> GetMembers() const;
  // Returns the addresses of the members that are not draining.
  std::vector<std::string> ListServingNodes() const;
  // Returns an empty record for an unknown collection.
  std::shared_ptr<const CollectionRecord> GetRecord(CollectionId id) const;
  std::vector<CollectionId> ListCollectionIds() const;
  std::shared_ptr<const Placement> GetPlacement(const stored::CollectionHead& head) const;

 private:
  using ChangedIds = std::set<CollectionId>;

  // Replaces the view with the current state, and returns its revision.
  StatusOr<etcd::Revision> Reload();
  void RunWatchLoop(const std::stop_token& stop, etcd::Revision revision);
  void ApplyEvent(const etcd::WatchEvent& event, ChangedIds& changed_ids)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ApplyHeadEvent(const etcd::WatchEvent& event, ChangedIds& changed_ids)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EditRecord(CollectionId id, ChangedIds& changed_ids,
                  absl::FunctionRef<void(CollectionRecord&)> edit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  SharedStorage& storage_;
  Listener listener_;
  mutable Mutex mutex_;
  std::shared_ptr<const Members> members_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Members>();
  std::map<CollectionId, std::shared_ptr<const CollectionRecord>> records_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, CollectionId> ids_by_key_ ABSL_GUARDED_BY(mutex_);
  mutable std::map<CollectionId, std::shared_ptr<const Placement>> placements_
      ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace nearwell::distributed
