#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "base/status.h"
#include "storage/segment_store.h"
#include "storage/storage_env.h"

namespace rocksdb {
class Env;
}

namespace nearwell {

class Database;
class IngestPrefetchFileSystem;

// Stores immutable page files in RocksDB. Thread-safe.
class PageStore final : public SegmentStore {
 public:
  static StatusOr<std::unique_ptr<PageStore>> Open(const std::filesystem::path& directory,
                                                   StorageEnv storage_env);
  ~PageStore() override;

  // The file bypasses the WAL, and its Commit() publishes it atomically.
  StatusOr<std::unique_ptr<FileBuilder>> NewFile() override;
  // Consecutive pages use a sequential read, and the rest one MultiGet.
  Status Read(FileId file, std::span<const Page> pages) const override;
  // Erases the file if it is obsolete.
  void CloseFile(FileId file, bool is_obsolete, size_t bytes) override;

  StatusOr<std::vector<FileId>> ListFiles() const;
  void MarkForErasure(FileId file);
  // Deletes the marked files. After a failure they stay marked.
  void EraseMarkedFiles();

  const std::filesystem::path& directory() const;

  // Returns the error with which new files are rejected, or OK.
  Status failure() const;

 private:
  class PageFileBuilder;

  explicit PageStore(StorageEnv storage_env);

  std::shared_ptr<IngestPrefetchFileSystem> file_system_;
  std::unique_ptr<rocksdb::Env> env_;
  std::unique_ptr<Database> database_;
  std::atomic<FileId> next_id_;
  Mutex mutex_;
  std::vector<FileId> marked_files_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
