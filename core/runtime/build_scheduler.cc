#include "core/runtime/build_scheduler.h"

namespace nearwell {

StatusOr<MemoryReservation> BuildScheduler::AdmitStep(BuildPriority priority, size_t bytes,
                                                      const TaskContext& context) {
  StepPool& pool = IsSmallStep(bytes) ? small_steps_ : large_steps_;
  RETURN_IF_ERROR(pool.AcquireInOrder(priority, bytes, context));
  return MemoryReservation(pool, bytes);
}

Status BuildScheduler::StepPool::AcquireInOrder(BuildPriority priority, size_t bytes,
                                                const TaskContext& context) {
  MutexLock lock(mutex_);
  const auto ticket = waiting_tickets_.emplace(priority, next_ticket_++).first;
  Status status;
  while (status.ok() && (ticket != waiting_tickets_.begin() ||
                         (reserved_bytes_ > 0 && reserved_bytes_ + bytes > limit_bytes_))) {
    changed_.WaitFor(lock, TaskContext::kCancellationPollInterval);
    status = context.Check();
  }
  waiting_tickets_.erase(ticket);
  if (status.ok()) reserved_bytes_ += bytes;
  changed_.NotifyAll();
  return status;
}

// A running step never waits, because two that grow could deadlock.
Status BuildScheduler::StepPool::Acquire(size_t /*held_bytes*/, size_t added_bytes) {
  const MutexLock lock(mutex_);
  reserved_bytes_ += added_bytes;
  return OkStatus();
}

void BuildScheduler::StepPool::Release(size_t bytes) {
  const MutexLock lock(mutex_);
  reserved_bytes_ -= bytes;
  changed_.NotifyAll();
}

}  // namespace nearwell
