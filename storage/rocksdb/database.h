#pragma once

#include <absl/functional/function_ref.h>
#include <rocksdb/write_batch.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <thread>

#include "base/mutex.h"
#include "storage/rocksdb/database_handle.h"

namespace nearwell {

class ReadSnapshot;

// A RocksDB database that recovers from disk failures. Thread-safe.
//
// After a failed write RocksDB can only be closed: builds with assertions abort on another write,
// and on Resume(). Writes are therefore rejected, while reads continue, until the disk recovers and
// the database is reopened. A failed batch may still have reached the WAL, so it is rolled back on
// reopening, which keeps the store consistent with the errors that callers received.
class Database {
 public:
  using Operation = absl::FunctionRef<rocksdb::Status(const DatabaseHandle&)>;

  // Opens the database. If the disk is not writable, the database starts in the failed state.
  static StatusOr<std::unique_ptr<Database>> Open(DatabaseOptions database_options);
  ~Database();

  const DatabaseOptions& options() const { return options_; }

  // Read() and Write() run their callback on the current handle. Reopening waits for the callback,
  // so it must not block on a client or call either method.
  Status Read(absl::FunctionRef<Status(const DatabaseHandle&)> read) const;
  Status Write(Operation write);

  // Writes `batch` and syncs the WAL.
  Status Commit(rocksdb::WriteBatch& batch);
  // Flushes the memtables to SST files, which frees their memory and WAL files.
  Status Flush();

  // Enters the failed state, in which writes are rejected until the database is reopened.
  void RecordFailure(const Status& cause);
  // Returns the error with which writes are rejected, or OK.
  Status failure() const;
  // Returns the first corruption that a read or a compaction detected, or OK. It persists across
  // restarts unless the database is derived.
  Status corruption() const;

  // Returns RESOURCE_EXHAUSTED unless the disk has space for `bytes` plus the unflushed memtables.
  Status CheckFreeSpace(uint64_t bytes) const;

 private:
  friend ReadSnapshot;
  class Listener;

  explicit Database(DatabaseOptions database_options);

  std::shared_lock<std::shared_mutex> LockHandleShared() const;
  void RecordCorruption(const Status& status) const;
  void RunRecoveryLoop();
  Status CheckDiskWritable() const;
  Status Reopen();
  Status OpenHandle();

  DatabaseOptions options_;

  std::shared_mutex write_mutex_;  // Held in shared mode by each write in progress.
  // Reopen() holds both mutexes. `reopen_mutex_` keeps readers of `handle_mutex_` from starving it.
  mutable std::mutex reopen_mutex_;
  mutable std::shared_mutex handle_mutex_;
  std::unique_ptr<DatabaseHandle> handle_;  // Null if the database is unreadable.
  rocksdb::WriteBatch undo_;
  // The latest RocksDB sequence number before the writes that `undo_` reverts.
  rocksdb::SequenceNumber last_acknowledged_sequence_ = 0;

  mutable Mutex mutex_;
  CondVar recovery_wakeup_;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  Status failure_ ABSL_GUARDED_BY(mutex_);
  uint64_t failure_count_ ABSL_GUARDED_BY(mutex_) = 0;
  mutable Status corruption_ ABSL_GUARDED_BY(mutex_);
  // Writers append to this under `mutex_`. Reopen() reads it while it excludes them.
  std::vector<rocksdb::WriteBatch> failed_batches_;
  mutable std::set<ReadSnapshot*> snapshots_ ABSL_GUARDED_BY(mutex_);

  std::jthread recovery_thread_;
};

}  // namespace nearwell
