// Wrappers of the standard mutex that carry Clang's thread-safety annotations, which scripts/lint
// checks. ThreadSanitizer reports false races under the packaged absl::Mutex.
#pragma once

#include <absl/base/thread_annotations.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace nearwell {

class ABSL_LOCKABLE Mutex {
  friend class MutexLock;

  std::mutex mutex_;
};

// Holds a Mutex for its lifetime, except between Unlock() and Lock().
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex.mutex_) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() = default;

  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  friend class CondVar;

  std::unique_lock<std::mutex> lock_;
};

// A condition variable. A wait may end spuriously, so it belongs in a loop that tests the
// condition.
class CondVar {
 public:
  using Clock = std::chrono::steady_clock;

  void Wait(MutexLock& lock) { condition_.wait(lock.lock_); }
  // These return false if the wait timed out.
  bool WaitUntil(MutexLock& lock, Clock::time_point deadline) {
    return condition_.wait_until(lock.lock_, deadline) == std::cv_status::no_timeout;
  }
  bool WaitFor(MutexLock& lock, Clock::duration timeout) {
    return WaitUntil(lock, Clock::now() + timeout);
  }

  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace nearwell
