#pragma once

#include <rocksdb/file_system.h>

#include <map>

#include "base/mutex.h"

namespace nearwell {

// Ingesting an SST file reads its first and last blocks, and RocksDB 7.8 checks the status of
// neither read: on an error it aborts, or records the wrong keys. This file system prefetches both
// ranges when the file is opened, where RocksDB does check the status. Thread-safe.
//
// Retired by RocksDB 8.9 (pull request 12042).
class IngestPrefetchFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  // The byte ranges to prefetch: [0, head_end) and [tail_begin, size).
  struct PrefetchRanges {
    uint64_t head_end = 0;
    uint64_t tail_begin = 0;
    uint64_t size = 0;
  };

  using FileSystemWrapper::FileSystemWrapper;

  void Register(const std::string& path, PrefetchRanges ranges);
  void Unregister(const std::string& path);

  const char* Name() const override { return "IngestPrefetchFileSystem"; }
  rocksdb::IOStatus NewRandomAccessFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override;

 private:
  Mutex mutex_;
  std::map<std::string, PrefetchRanges> ranges_by_path_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
