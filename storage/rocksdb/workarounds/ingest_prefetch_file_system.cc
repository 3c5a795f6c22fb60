#include "storage/rocksdb/workarounds/ingest_prefetch_file_system.h"

namespace nearwell {
namespace {

using rocksdb::IOStatus;

class PrefetchedFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  using FSRandomAccessFileOwnerWrapper::FSRandomAccessFileOwnerWrapper;

  IOStatus PrefetchRange(uint64_t begin, uint64_t end) {
    if (begin == end) return {};
    std::string& bytes = buffers_by_offset_[begin];
    bytes.resize(end - begin);
    rocksdb::Slice result;
    IOStatus status = target()->Read(begin, bytes.size(), {}, &result, bytes.data(), nullptr);
    return status.ok() && result.size() < bytes.size() ? IOStatus::IOError("short read") : status;
  }

  IOStatus Read(uint64_t offset, size_t size, const rocksdb::IOOptions& options,
                rocksdb::Slice* result, char* scratch,
                rocksdb::IODebugContext* debug) const override {
    for (const auto& [begin, bytes] : buffers_by_offset_) {
      if (offset < begin || offset + size > begin + bytes.size()) continue;
      *result = {scratch, bytes.copy(scratch, size, offset - begin)};
      return {};
    }
    return target()->Read(offset, size, options, result, scratch, debug);
  }

 private:
  std::map<uint64_t, std::string> buffers_by_offset_;
};

}  // namespace

void IngestPrefetchFileSystem::Register(const std::string& path, PrefetchRanges ranges) {
  const MutexLock lock(mutex_);
  ranges_by_path_[path] = ranges;
}

void IngestPrefetchFileSystem::Unregister(const std::string& path) {
  const MutexLock lock(mutex_);
  ranges_by_path_.erase(path);
}

IOStatus IngestPrefetchFileSystem::NewRandomAccessFile(
    const std::string& path, const rocksdb::FileOptions& options,
    std::unique_ptr<rocksdb::FSRandomAccessFile>* file, rocksdb::IODebugContext* debug) {
  IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
  MutexLock lock(mutex_);
  const auto found = ranges_by_path_.find(path);
  if (!status.ok() || found == ranges_by_path_.end()) return status;
  const PrefetchRanges ranges = found->second;
  lock.Unlock();
  auto prefetched_file = std::make_unique<PrefetchedFile>(std::move(*file));
  status = prefetched_file->PrefetchRange(0, ranges.head_end);
  if (status.ok()) status = prefetched_file->PrefetchRange(ranges.tail_begin, ranges.size);
  *file = std::move(prefetched_file);
  return status;
}

}  // namespace nearwell
