#pragma once

#include <atomic>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/unique_fd.h"
#include "storage/object/s3_client.h"

namespace nearwell {

// A local copy of an immutable object, as a sparse file that is filled on demand. It holds no
// descriptor between calls. Thread-safe.
//
// A complete copy has one byte more than its object, so it is recognized after a restart. The file
// is never synced: readers must verify what they read.
class CachedObject {
 public:
  // `key` is empty for a complete file that has not been uploaded.
  CachedObject(S3Client& objects, std::string key, uint64_t size, std::filesystem::path path);

  uint64_t size() const { return size_; }
  const std::filesystem::path& path() const { return path_; }
  bool is_complete() const { return is_complete_; }

  // Fills `out` from `offset`. With `refetch`, it first replaces that part of the copy. If the disk
  // is nearly full, a missing part is not kept.
  Status Read(uint64_t offset, std::span<char> out, bool refetch = false);
  // Completes the copy.
  Status Download();
  // Stores the file as the object `key`, from which later fetches then read.
  Status Upload(const std::string& key);

  // Appends the byte that marks the file `fd` as a complete copy of `size` bytes.
  static Status MarkComplete(int fd, uint64_t size);

 private:
  StatusOr<std::string> GetKey();
  // Fetches the chunks from `begin` up to `end` that are missing, or with `refetch` all of them.
  Status FetchChunks(size_t begin, size_t end, bool refetch);

  S3Client& objects_;
  const uint64_t size_;
  const std::filesystem::path path_;
  std::atomic<bool> is_complete_;
  std::vector<std::atomic<bool>> has_chunk_;
  Mutex mutex_;
  std::string key_ ABSL_GUARDED_BY(mutex_);
};

// Opens the cache file `path` for writing, and creates it if necessary.
UniqueFd OpenCacheFile(const std::filesystem::path& path);
// Writes all of `bytes` to the cache file `fd`.
Status WriteCacheFile(int fd, uint64_t offset, std::string_view bytes);

}  // namespace nearwell
