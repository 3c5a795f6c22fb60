#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "base/background.h"
#include "base/mutex.h"

namespace nearwell {

// Limits the number of threads that compute concurrently. Searches and the small tasks of a build
// acquire permits in FIFO order, so that neither can starve the other. Thread-safe.
class Workers {
 public:
  // RAII permit for one of thread_count CPU slots. Not reentrant: a second acquisition on the same
  // thread can deadlock.
  class CpuPermit {
   public:
    explicit CpuPermit(Workers& workers) : workers_(workers), waited_(workers.AcquirePermit()) {}
    ~CpuPermit() { workers_.ReleasePermit(); }
    CpuPermit(const CpuPermit&) = delete;
    CpuPermit& operator=(const CpuPermit&) = delete;

    // Requeues this thread behind any waiting threads. Long tasks call this periodically.
    void Yield();
    // Releases the permit while `wait` runs, then reacquires it.
    template <typename Wait>
    auto RunWithoutPermit(Wait wait) {
      workers_.ReleasePermit();
      auto result = wait();
      workers_.AcquirePermit();
      return result;
    }
    // Returns whether the initial acquisition blocked.
    bool waited() const { return waited_; }

   private:
    Workers& workers_;
    bool waited_;
  };

  // `scratch_bytes` is the per-thread memory budget of a batch of searches.
  explicit Workers(size_t thread_count, size_t scratch_bytes = SIZE_MAX);
  ~Workers();

  size_t threads() const { return threads_; }
  size_t scratch_bytes() const { return scratch_bytes_; }

  size_t CountFreePermits() const;
  // Returns whether a thread is waiting for a permit.
  bool contended() const { return contended_.load(std::memory_order_relaxed); }
  // Runs `task` under a permit if one is free, and otherwise does nothing.
  void TryRunWithPermit(absl::FunctionRef<void()> task);

  // Records the time of a search. Call it for each search that a client is waiting for.
  void RecordSearch() { last_search_time_.store(Clock::now(), std::memory_order_relaxed); }

  // Runs `work`, which holds no CpuPermit, on a low-priority thread if there was a recent search,
  // and otherwise on the calling thread.
  template <typename Work>
  auto MaybeRunAtLowPriority(Work work) const {
    return HasRecentSearch() ? RunInBackgroundThread(work) : work();
  }

  // Runs task(0) ... task(count - 1), each under its own CpuPermit. After a recent search it leaves
  // one thread free, since even a short task takes many times as long as a search.
  void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task);

 private:
  using Clock = std::chrono::steady_clock;

  struct Arenas;
  struct Waiter;

  bool HasRecentSearch() const;
  // Blocks until a permit is available. Returns whether it had to wait.
  bool AcquirePermit();
  void ReleasePermit();

  const size_t threads_;
  const size_t scratch_bytes_;
  mutable Mutex mutex_;
  std::deque<Waiter*> waiters_ ABSL_GUARDED_BY(mutex_);
  size_t free_permits_ ABSL_GUARDED_BY(mutex_);
  // Each concurrent ParallelFor() has its own arenas. In a shared one, a caller would wait for the
  // other loop to finish, or run its tasks.
  std::vector<std::unique_ptr<Arenas>> idle_arenas_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> contended_ = false;
  std::atomic<Clock::time_point> last_search_time_{};
};

}  // namespace nearwell
