#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>

#include "base/mutex.h"
#include "base/status.h"

namespace nearwell::etcd {

// Holds an authentication token. Concurrent callers share one request for it, because etcd takes
// tens of milliseconds to check a password. Thread-safe.
class TokenCache {
 public:
  // Returns the cached token, or else the result of one call of `fetch`, perhaps by another thread.
  StatusOr<std::string> GetToken(absl::FunctionRef<StatusOr<std::string>()> fetch) {
    MutexLock lock(mutex_);
    if (is_fetching_) {
      const uint64_t previous_count = fetch_count_;
      while (fetch_count_ == previous_count) fetched_.Wait(lock);
    } else if (!is_valid_) {
      is_fetching_ = true;
      lock.Unlock();
      StatusOr<std::string> token;
      const Status status = CatchExceptions([&] { return (token = fetch()).status(); });
      lock.Lock();
      token_ = status.ok() ? std::move(token) : status;
      is_valid_ = status.ok();
      is_fetching_ = false;
      ++fetch_count_;
      fetched_.NotifyAll();
    }
    return token_;
  }

  // Discards `token`, unless it has been replaced already.
  void Invalidate(const std::string& token) {
    const MutexLock lock(mutex_);
    if (is_valid_ && *token_ == token) is_valid_ = false;
  }

 private:
  Mutex mutex_;
  CondVar fetched_;
  StatusOr<std::string> token_ ABSL_GUARDED_BY(mutex_);
  bool is_valid_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_fetching_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t fetch_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearwell::etcd
