#pragma once

#include <map>
#include <memory>

#include "server/distributed/replica.h"

namespace nearwell::distributed {

// The replicas of one node. Thread-safe.
class ReplicaSet {
 public:
  explicit ReplicaSet(Engine& engine) : engine_(engine) {}

  StatusOr<std::shared_ptr<Replica>> GetOrCreate(const stored::CollectionHead& head);
  // Returns null if there is none.
  std::shared_ptr<Replica> Find(CollectionId id) const;
  std::vector<CollectionId> ListIds() const;
  // Removes the replica `id`, unless it is in use or has been since `cutoff_time`.
  void RemoveIfIdle(CollectionId id, Replica::Clock::time_point cutoff_time);

 private:
  struct Entry {
    std::shared_ptr<Replica> replica;
    Replica::Clock::time_point last_use_time;
  };

  Engine& engine_;
  mutable Mutex mutex_;
  std::map<CollectionId, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::distributed
