#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/mutex.h"
#include "base/unique_fd.h"
#include "storage/object/s3_client.h"
#include "storage/segment_store.h"

namespace nearwell {

// Keeps page files in an object store, and copies of the open ones in a cache directory. A file id
// is the same on every node. Thread-safe.
//
// It never deletes an object. A local copy is deleted when its last PageFile closes.
class SharedSegmentStore final : public SegmentStore {
 public:
  // Creates and locks the cache `directory`. `objects` must outlive the store.
  static StatusOr<std::unique_ptr<SharedSegmentStore>> Open(const std::filesystem::path& directory,
                                                            S3Client& objects);
  ~SharedSegmentStore() override;

  // The file is only local until Upload().
  StatusOr<std::unique_ptr<FileBuilder>> NewFile() override;
  // Prepares `file`, which is the object `key` of `size` bytes, for one PageFile to use and close.
  Status OpenFile(FileId file, const std::string& key, uint64_t size, uint32_t page_count);
  // Fetches any part that the cache lacks, or in which it is corrupt.
  Status Read(FileId file, std::span<const Page> pages) const override;
  void CloseFile(FileId file, bool is_obsolete, size_t bytes) override;

  // These take an open file. The first returns its size.
  StatusOr<uint64_t> Upload(FileId file, const std::string& key);
  Status Download(FileId file);
  bool IsDownloaded(FileId file) const;

  // Returns the open files that still depend on their objects.
  std::vector<FileId> ListPartialFiles() const;
  // Returns whether a file can be written to the cache.
  Status CheckWritable() const;

  // Deletes the copies that an earlier process left, and that have not been opened since.
  void DeleteUnusedCopies();
  // Keeps the copies of files that close from now on, for the next process.
  void KeepCopies() { keeps_copies_ = true; }

 private:
  class Builder;
  struct File;
  struct PageEntry;

  SharedSegmentStore(std::filesystem::path directory, UniqueFd lock, S3Client& objects);

  std::filesystem::path GetPath(FileId file) const;
  // Counts one more use of `file`, and creates its entry if it has none.
  std::shared_ptr<File> AddUse(FileId file, const std::string& key, uint64_t size,
                               uint32_t page_count);
  std::shared_ptr<File> GetFile(FileId file) const;

  const std::filesystem::path directory_;
  const UniqueFd lock_;
  S3Client& objects_;
  std::atomic<bool> keeps_copies_ = false;
  mutable Mutex mutex_;
  std::map<FileId, std::shared_ptr<File>> files_ ABSL_GUARDED_BY(mutex_);
  std::set<std::filesystem::path> unused_paths_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
