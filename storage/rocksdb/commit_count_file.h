#pragma once

#include <atomic>
#include <filesystem>
#include <memory>

#include "storage/rocksdb/database_handle.h"

namespace nearwell {

// Locks a data directory against other servers, and records the number of acknowledged commits.
// RocksDB cannot distinguish a truncated or deleted WAL from one with a torn write after a crash.
// Comparing this count with the one in the database does. Thread-safe.
class CommitCountFile {
 public:
  // The key of the commit count in the default column family. Each commit merges 1 into it.
  static constexpr std::string_view kCommitsKey = "commits";

  static StatusOr<std::unique_ptr<CommitCountFile>> Open(const std::filesystem::path& directory);
  ~CommitCountFile();

  uint64_t acknowledged() const { return acknowledged_; }

  // Returns the commit count stored in the `records` database.
  static StatusOr<uint64_t> ReadStoredCount(const DatabaseHandle& records);
  // Sets the count to `commit_count`, to include commits that a crash left unacknowledged.
  void SetCount(uint64_t commit_count) { acknowledged_ = commit_count; }

  // Increments the count. Call it after a commit is durable. The file is not synced, so it may lag
  // the database but is never ahead of it.
  void RecordCommit();

 private:
  explicit CommitCountFile(int descriptor) : descriptor_(descriptor) {}

  const int descriptor_;
  std::atomic<uint64_t> acknowledged_ = 0;
};

}  // namespace nearwell
