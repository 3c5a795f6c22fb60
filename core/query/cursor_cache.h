#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/lru_map.h"
#include "base/mutex.h"
#include "core/query/search_results.h"

namespace nearwell {

// Caches the results that clients are paging through. Each entry pins its snapshot. Thread-safe.
//
// To stay within its budget, the cache evicts finished or stalled entries and otherwise rejects new
// ones, so an active reader never loses its cursor. One entry at a time may exceed the whole
// budget, and is not counted against it.
class CursorCache {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::minutes kIdleTimeout{5};
  // This is shorter than the clients' retry timeout, so that abandoned cursors become evictable
  // while a rejected search is still being retried.
  static constexpr std::chrono::seconds kStallTimeout{10};

  explicit CursorCache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Stores `results` and returns a random key, or BusyError(). `request_hash` identifies the only
  // request for which the key is valid.
  StatusOr<std::string> Open(size_t request_hash, std::shared_ptr<const SearchResults> results,
                             Clock::time_point now = Clock::now());

  // Returns ABORTED if the key is unknown or has expired.
  StatusOr<std::shared_ptr<const SearchResults>> Find(const std::string& key, size_t request_hash,
                                                      Clock::time_point now = Clock::now());

  // Records that the last page has been read, which makes the entry the first to be evicted.
  void MarkFinished(const std::string& key);

  void CloseIdle(Clock::time_point now);

 private:
  struct Cursor {
    size_t request_hash;
    std::shared_ptr<const SearchResults> results;
    size_t hit_bytes;  // 0 if the answer exceeds the budget.
    Clock::time_point last_use_time;
    bool finished = false;
  };
  using Cursors = LruMap<std::string, Cursor>;

  // Evicts the least recently used cursor if it is finished or stalled, and returns whether it was.
  bool EvictOldest(Clock::time_point now, std::vector<Cursor>& closed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Moves `entry` to `closed`, for the caller to destroy outside the lock.
  void Close(Cursors::Iterator entry, std::vector<Cursor>& closed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t budget_bytes_;
  Mutex mutex_;
  Cursors cursors_ ABSL_GUARDED_BY(mutex_);  // Finished cursors count as least recently used.
  bool has_oversized_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearwell
