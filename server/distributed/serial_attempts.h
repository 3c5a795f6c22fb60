#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>

#include "base/mutex.h"
#include "base/status.h"

namespace nearwell::distributed {

// Runs the attempts at one task one at a time. Those that were waiting while an attempt failed get
// its error, so that a long timeout is not spent once for each. Thread-safe.
class SerialAttempts {
 public:
  Status Run(absl::FunctionRef<Status()> attempt) {
    const uint64_t failure_count = failure_count_;
    const MutexLock lock(mutex_);
    if (failure_count != failure_count_) return last_failure_;
    Status status = attempt();
    if (status.ok()) return status;
    ++failure_count_;
    return last_failure_ = status;
  }

 private:
  std::atomic<uint64_t> failure_count_ = 0;
  Mutex mutex_;
  Status last_failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::distributed
