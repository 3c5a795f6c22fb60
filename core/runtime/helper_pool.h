#pragma once

#include <absl/functional/function_ref.h>

#include <list>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/status.h"
#include "core/runtime/workers.h"

namespace nearwell {

// Lends idle CPU permits to a running search, which must also be able to finish alone. Thread-safe.
class HelperPool {
 public:
  // `workers` must outlive the pool.
  explicit HelperPool(Workers& workers);
  ~HelperPool();

  const Workers& workers() const { return workers_; }

  // Runs `own_task` on this thread, and meanwhile `helper_task` on each helper thread that can take
  // a CpuPermit without waiting. Returns once all have returned. It does not wait for a helper that
  // has not started. `helper_task` should return promptly once workers().contended() is true.
  Status Run(absl::FunctionRef<Status()> own_task, absl::FunctionRef<void()> helper_task);

 private:
  struct Offer {
    absl::FunctionRef<void()> task;
    size_t open_slots;
    size_t running_count = 0;
  };

  void RunHelper();

  Workers& workers_;
  Mutex mutex_;
  CondVar offer_added_;
  CondVar helper_finished_;
  std::list<Offer*> offers_ ABSL_GUARDED_BY(mutex_);  // Each has open slots.
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace nearwell
