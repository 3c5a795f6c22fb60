#include "storage/shared/cached_object.h"

#include <fcntl.h>

#include <cstring>

#include "base/arithmetic.h"
#include "base/concurrent_io.h"
#include "base/unique_fd.h"

namespace nearwell {
namespace {

// A request to an object store takes about as long as transferring this much.
constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kChunksPerDownloadRequest = 4;
constexpr size_t kDownloadConcurrency = 4;

Status MakeCacheError() {
  return Error(StatusCode::kUnavailable, "cannot use the cache in the data directory: {}",
               std::strerror(errno));
}

// The rest of the disk is for the downloads and builds of the node's own shards.
bool HasSpaceForReads(const std::filesystem::path& path) {
  constexpr uintmax_t kMaxReservedBytes = uintmax_t{8} << 30;
  std::error_code error;
  const std::filesystem::space_info disk = space(path.parent_path(), error);
  return !error && disk.available > std::min(disk.capacity / 5, kMaxReservedBytes);
}

}  // namespace

UniqueFd OpenCacheFile(const std::filesystem::path& path) {
  return UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

Status WriteCacheFile(int fd, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        fd < 0 ? -1 : pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) return MakeCacheError();
    bytes.remove_prefix(count);
    offset += count;
  }
  return OkStatus();
}

CachedObject::CachedObject(S3Client& objects, std::string key, uint64_t size,
                           std::filesystem::path path)
    : objects_(objects),
      size_(size),
      path_(std::move(path)),
      has_chunk_(DivideRoundingUp(size, kChunkBytes)),
      key_(std::move(key)) {
  std::error_code error;
  is_complete_ = file_size(path_, error) == size_ + 1;
}

Status CachedObject::MarkComplete(int fd, uint64_t size) { return WriteCacheFile(fd, size, "\n"); }

Status CachedObject::Read(uint64_t offset, std::span<char> out, bool refetch) {
  const size_t begin = offset / kChunkBytes;
  const size_t end = DivideRoundingUp(offset + out.size(), kChunkBytes);
  if (refetch ||
      !(is_complete_ ||
        std::ranges::all_of(std::span(has_chunk_).subspan(begin, end - begin), std::identity()))) {
    if (!HasSpaceForReads(path_)) {
      ASSIGN_OR_RETURN(const std::string key, GetKey());
      return objects_.Read(key, offset, out);
    }
    RETURN_IF_ERROR(FetchChunks(begin, end, refetch));
  }
  const UniqueFd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid() && errno != ENOENT) return MakeCacheError();
  if (std::cmp_equal(pread(file.get(), out.data(), out.size(), static_cast<off_t>(offset)),
                     out.size()))
    return OkStatus();
  return Error(StatusCode::kDataLoss, "the cache file {} is unreadable", path_.filename().string());
}

StatusOr<std::string> CachedObject::GetKey() {
  const MutexLock lock(mutex_);
  if (!key_.empty()) return key_;
  return Error(StatusCode::kDataLoss, "the cache file {} is corrupt", path_.filename().string());
}

Status CachedObject::FetchChunks(size_t begin, size_t end, bool refetch) {
  while (!refetch && begin < end && has_chunk_[begin]) ++begin;
  while (!refetch && begin < end && has_chunk_[end - 1]) --end;
  if (begin == end) return OkStatus();
  ASSIGN_OR_RETURN(const std::string key, GetKey());
  const uint64_t offset = begin * kChunkBytes;
  const size_t size = std::min<uint64_t>(end * kChunkBytes, size_) - offset;
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);  // NOLINT(*-c-arrays)
  RETURN_IF_ERROR(objects_.Read(key, offset, {buffer.get(), size}));
  RETURN_IF_ERROR(WriteCacheFile(OpenCacheFile(path_).get(), offset, {buffer.get(), size}));
  for (size_t chunk = begin; chunk < end; ++chunk) has_chunk_[chunk] = true;
  return OkStatus();
}

Status CachedObject::Download() {
  if (is_complete_) return OkStatus();
  RETURN_IF_ERROR(ForEachConcurrently(
      DivideRoundingUp(has_chunk_.size(), kChunksPerDownloadRequest), kDownloadConcurrency,
      [&](size_t index) {
        const size_t begin = index * kChunksPerDownloadRequest;
        return FetchChunks(begin, std::min(begin + kChunksPerDownloadRequest, has_chunk_.size()),
                           /*refetch=*/false);
      }));
  RETURN_IF_ERROR(MarkComplete(OpenCacheFile(path_).get(), size_));
  is_complete_ = true;
  return OkStatus();
}

Status CachedObject::Upload(const std::string& key) {
  const UniqueFd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return MakeCacheError();
  RETURN_IF_ERROR(objects_.PutFile(key, file.get(), size_));
  const MutexLock lock(mutex_);
  key_ = key;
  return OkStatus();
}

}  // namespace nearwell
