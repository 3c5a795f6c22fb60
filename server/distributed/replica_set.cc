#include "server/distributed/replica_set.h"

#include <ranges>

namespace nearwell::distributed {

StatusOr<std::shared_ptr<Replica>> ReplicaSet::GetOrCreate(const stored::CollectionHead& head) {
  std::shared_ptr<Replica> replica = Find(head.id());
  if (!replica) {
    ASSIGN_OR_RETURN(replica, Replica::Create(engine_, head));
  }
  const MutexLock lock(mutex_);
  Entry& entry = entries_[head.id()];
  if (!entry.replica) entry.replica = replica;
  entry.last_use_time = Replica::Clock::now();
  return entry.replica;
}

std::shared_ptr<Replica> ReplicaSet::Find(CollectionId id) const {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second.replica;
}

std::vector<CollectionId> ReplicaSet::ListIds() const {
  const MutexLock lock(mutex_);
  return {std::from_range, std::views::keys(entries_)};
}

void ReplicaSet::RemoveIfIdle(CollectionId id, Replica::Clock::time_point cutoff_time) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(id);
  if (found != entries_.end() && found->second.replica.use_count() == 1 &&
      found->second.last_use_time < cutoff_time)
    entries_.erase(found);
}

}  // namespace nearwell::distributed
