#include "core/collection/write_queue.h"

namespace nearwell {
namespace {

void CommitAll(std::span<PendingWrite* const> writes, WriteQueue::Commit commit) {
  while (!writes.empty()) {
    const std::span<PendingWrite* const> attempted = writes;
    // An exception must not escape, or the rest of the group would wait forever.
    const Status status = CatchExceptions([&] { return commit(writes); });
    if (status.ok()) continue;
    for (PendingWrite* pending : attempted) {
      if (pending->result.ok()) pending->result = status;
    }
    return;
  }
}

}  // namespace

StatusOr<WriteResult> WriteQueue::Apply(const Write& write, const TaskContext& context,
                                        Commit commit) {
  PendingWrite pending{write, context};
  MutexLock lock(mutex_);
  writes_.push_back(&pending);
  while (!pending.done && committing_) pending.wakeup.Wait(lock);
  if (pending.done) return std::move(pending.result);

  // This thread leads the group of all the writes queued during the previous commit.
  const std::vector<PendingWrite*> writes = std::exchange(writes_, {});
  committing_ = true;
  lock.Unlock();
  CommitAll(writes, commit);
  lock.Lock();
  committing_ = false;
  // One waiter is enough to lead the next group. It is woken first, so that the disk is not idle.
  if (!writes_.empty()) writes_.front()->wakeup.NotifyOne();
  for (PendingWrite* committed : writes) {
    committed->done = true;
    committed->wakeup.NotifyOne();
  }
  return std::move(pending.result);
}

}  // namespace nearwell
