#include "core/runtime/workers.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace nearwell {

struct Workers::Arenas {
  explicit Arenas(size_t thread_count)
      : full_arena(
            std::min(static_cast<int>(thread_count), tbb::this_task_arena::max_concurrency())),
        reduced_arena(std::max(full_arena.max_concurrency() - 1, 1)) {}

  tbb::task_arena full_arena;
  tbb::task_arena reduced_arena;  // This has one thread fewer, but at least one.
};

struct Workers::Waiter {
  CondVar wakeup;
  bool granted = false;
};

void Workers::CpuPermit::Yield() {
  if (!workers_.contended()) return;
  workers_.ReleasePermit();
  workers_.AcquirePermit();
}

Workers::Workers(size_t thread_count, size_t scratch_bytes)
    : threads_(thread_count), scratch_bytes_(scratch_bytes), free_permits_(thread_count) {}

Workers::~Workers() = default;

bool Workers::HasRecentSearch() const {
  constexpr std::chrono::milliseconds kIdleTimeout{100};
  return Clock::now() - last_search_time_.load(std::memory_order_relaxed) < kIdleTimeout;
}

void Workers::ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task) {
  const std::thread::id caller_id = std::this_thread::get_id();
  const bool has_recent_search = HasRecentSearch();
  // Each CpuPermit also locks mutex_, so locking it before and after the loop shows ThreadSanitizer
  // the happens-before order that oneTBB guarantees.
  MutexLock lock(mutex_);
  if (idle_arenas_.empty()) idle_arenas_.push_back(std::make_unique<Arenas>(threads_));
  std::unique_ptr<Arenas> arenas = std::move(idle_arenas_.back());
  idle_arenas_.pop_back();
  lock.Unlock();
  (has_recent_search ? arenas->reduced_arena : arenas->full_arena).execute([&] {
    tbb::parallel_for(size_t{0}, count, [&](size_t i) {
      if (has_recent_search && std::this_thread::get_id() != caller_id) LowerThreadPriority();
      const CpuPermit permit(*this);
      task(i);
    });
  });
  lock.Lock();
  idle_arenas_.push_back(std::move(arenas));
}

size_t Workers::CountFreePermits() const {
  const MutexLock lock(mutex_);
  return free_permits_;
}

void Workers::TryRunWithPermit(absl::FunctionRef<void()> task) {
  MutexLock lock(mutex_);
  if (free_permits_ == 0) return;
  --free_permits_;
  lock.Unlock();
  task();
  ReleasePermit();
}

bool Workers::AcquirePermit() {
  MutexLock lock(mutex_);
  if (free_permits_ > 0) {
    --free_permits_;
    return false;
  }
  Waiter waiter;
  waiters_.push_back(&waiter);
  contended_ = true;
  while (!waiter.granted) waiter.wakeup.Wait(lock);
  return true;
}

void Workers::ReleasePermit() {
  const MutexLock lock(mutex_);
  if (waiters_.empty()) {
    ++free_permits_;
    return;
  }
  waiters_.front()->granted = true;
  waiters_.front()->wakeup.NotifyOne();
  waiters_.pop_front();
  contended_ = !waiters_.empty();
}

}  // namespace nearwell
