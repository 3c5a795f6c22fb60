#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "base/mutex.h"
#include "storage/rocksdb/database.h"
#include "storage/rocksdb/workarounds/purge_filter.h"
#include "storage/rocksdb/workarounds/range_compaction.h"

namespace nearwell {

// Returns the space of erased records and dropped collections to the file system. Thread-safe.
//
// Small collections share SST files, so compacting one would rewrite many others. Requests are
// therefore batched until they cover a quarter of what the compaction rewrites, which keeps the
// amortized cost proportional to the requested collections.
class SpaceReclaimer {
 public:
  // No request is deferred for longer than this.
  static constexpr std::chrono::hours kMaxDelay{1};

  SpaceReclaimer(Database& database, PurgeFilter& purge_filter)
      : database_(database), purge_filter_(purge_filter) {}

  // These request the space of the records that have been erased from `range`, or of every key of
  // `collection`. `stored_bytes` estimates the data concerned; nullopt makes the request due at
  // once.
  void AddErasedRange(CollectionId collection, SequenceRange range,
                      std::optional<uint64_t> stored_bytes);
  void AddDroppedCollection(CollectionId collection, std::optional<uint64_t> stored_bytes);
  // Makes the pending requests, or else the next one, due regardless of their cost.
  void Expedite() { expedited_ = true; }

  // Compacts the pending requests if they are due, and then passes the ids of the purged
  // collections to `on_purged`. After a failure, only the purges stay pending.
  Status RunIfDue(absl::FunctionRef<Status(const std::vector<CollectionId>&)> on_purged);

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    SequenceRange range;
    bool dropped = false;
  };
  using Requests = std::map<CollectionId, Request>;

  static KeyRanges GetKeyRanges(const Requests& requests, ColumnFamily column_family);

  void AddRequest(CollectionId collection, Request request, std::optional<uint64_t> stored_bytes)
      ABSL_LOCKS_EXCLUDED(mutex_);
  bool IsDue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  uint64_t EstimateCompactionBytes(const Requests& requests) const;
  Status Compact(const Requests& requests);

  Database& database_;
  PurgeFilter& purge_filter_;
  std::atomic<bool> expedited_ = false;
  // Serializes compactions. A request that is not due never waits for it.
  Mutex compaction_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  Mutex mutex_;
  Requests requests_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point deadline_ ABSL_GUARDED_BY(mutex_);
  uint64_t requested_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // The value of `requested_bytes_` when it was last compared with the cost.
  uint64_t evaluated_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearwell
