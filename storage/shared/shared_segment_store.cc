// A file holds its pages without padding, then a PageEntry for each, then the checksum of those.
#include "storage/shared/shared_segment_store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <ranges>

#include "base/bytes.h"
#include "base/random_id.h"
#include "storage/checksum.h"
#include "storage/private_directory.h"
#include "storage/shared/cached_object.h"

namespace nearwell {
namespace {

uint32_t ComputePageChecksum(std::string_view page) {
  return static_cast<uint32_t>(ComputeChecksum(page));
}

// Runs `read` on the local copy, and again on fresh bytes if it finds corruption.
Status ReadWithRepair(absl::FunctionRef<Status(bool refetch)> read) {
  Status status = read(false);
  if (absl::IsDataLoss(status)) status = read(true);
  // A node that was cut off from etcd has not told the garbage collector which files it uses.
  if (absl::IsNotFound(status))
    return absl::UnavailableError("a segment is no longer in the object store; try again");
  return status;
}

}  // namespace

struct [[gnu::packed]] SharedSegmentStore::PageEntry {
  uint64_t offset;
  uint32_t checksum;
};

struct SharedSegmentStore::File {
  File(S3Client& objects, const std::string& key, uint64_t size, std::filesystem::path path,
       uint32_t page_count)
      : object(objects, key, size, std::move(path)), entries(page_count) {}

  Status LoadEntries(bool refetch) ABSL_EXCLUSIVE_LOCKS_REQUIRED(load_mutex) {
    std::string bytes(AsBytes(entries).size() + sizeof(uint64_t), '\0');
    if (bytes.size() > object.size()) return MalformedError("page table");
    RETURN_IF_ERROR(object.Read(object.size() - bytes.size(), bytes, refetch));
    bytes.copy(reinterpret_cast<char*>(entries.data()), AsBytes(entries).size());
    is_loaded = ComputeChecksum(AsBytes(entries)) ==
                LoadUnaligned<uint64_t>(&bytes[AsBytes(entries).size()]);
    return is_loaded ? OkStatus() : MalformedError("page table");
  }

  // Reads `pages`, which are adjacent both in the file and in memory.
  Status ReadRun(FileId id, std::span<const Page> pages, bool refetch) {
    const std::span<char> out(pages.front().out.data(),
                              pages.back().out.data() + pages.back().out.size());
    const uint64_t offset =
        pages.back().number < entries.size() ? entries[pages.front().number].offset : object.size();
    if (offset + out.size() > object.size()) return MalformedError("page extent");
    RETURN_IF_ERROR(object.Read(offset, out, refetch));
    for (const Page& page : pages) {
      if (ComputePageChecksum(AsBytes(page.out)) != entries[page.number].checksum)
        return Error(StatusCode::kDataLoss, "page {} of segment {:016x} is corrupt", page.number,
                     id);
    }
    return OkStatus();
  }

  CachedObject object;
  std::vector<PageEntry> entries;  // These are constant once they are loaded.
  Mutex load_mutex;
  bool is_loaded ABSL_GUARDED_BY(load_mutex) = false;
  size_t use_count = 0;  // The store's mutex guards this.
};

class SharedSegmentStore::Builder final : public FileBuilder {
 public:
  explicit Builder(SharedSegmentStore& store)
      : store_(store), file_(OpenCacheFile(store.GetPath(id_))) {}
  ~Builder() override {
    if (!is_committed_) unlink(store_.GetPath(id_).c_str());
  }

  FileId id() const override { return id_; }

  Status Write(uint32_t /*page*/, std::string_view bytes) override {
    constexpr size_t kBufferBytes = size_t{1} << 20;
    entries_.push_back({size_ + buffer_.size(), ComputePageChecksum(bytes)});
    buffer_ += bytes;
    return buffer_.size() < kBufferBytes ? OkStatus() : Flush();
  }

  Status Commit() override {
    buffer_ += AsBytes(entries_);
    buffer_ += AsBytes(std::array{ComputeChecksum(AsBytes(entries_))});
    RETURN_IF_ERROR(Flush());
    RETURN_IF_ERROR(CachedObject::MarkComplete(file_.get(), size_));
    RETURN_IF_ERROR(store_.OpenFile(id_, "", size_, static_cast<uint32_t>(entries_.size())));
    is_committed_ = true;
    return OkStatus();
  }

 private:
  Status Flush() {
    RETURN_IF_ERROR(WriteCacheFile(file_.get(), size_, buffer_));
    size_ += buffer_.size();
    buffer_.clear();
    return OkStatus();
  }

  SharedSegmentStore& store_;
  const FileId id_ = GenerateRandomId();
  const UniqueFd file_;
  std::vector<PageEntry> entries_;
  std::string buffer_;
  uint64_t size_ = 0;  // This excludes `buffer_`.
  bool is_committed_ = false;
};

StatusOr<std::unique_ptr<SharedSegmentStore>> SharedSegmentStore::Open(
    const std::filesystem::path& directory, S3Client& objects) {
  RETURN_IF_ERROR(CreatePrivateDirectory(directory));
  UniqueFd lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid()) return absl::ErrnoToStatus(errno, directory.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return absl::FailedPreconditionError("another server is using it");
  return std::unique_ptr<SharedSegmentStore>(
      new SharedSegmentStore(directory, std::move(lock), objects));
}

SharedSegmentStore::SharedSegmentStore(std::filesystem::path directory, UniqueFd lock,
                                       S3Client& objects)
    : directory_(std::move(directory)), lock_(std::move(lock)), objects_(objects) {
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    if (entry.path().extension() == ".pages") unused_paths_.insert(entry.path());
  }
}

SharedSegmentStore::~SharedSegmentStore() = default;

std::filesystem::path SharedSegmentStore::GetPath(FileId file) const {
  return directory_ / fmt::format("{:016x}.pages", file);
}

StatusOr<std::unique_ptr<SegmentStore::FileBuilder>> SharedSegmentStore::NewFile() {
  return std::make_unique<Builder>(*this);
}

std::shared_ptr<SharedSegmentStore::File> SharedSegmentStore::AddUse(FileId file,
                                                                     const std::string& key,
                                                                     uint64_t size,
                                                                     uint32_t page_count) {
  const MutexLock lock(mutex_);
  std::shared_ptr<File>& entry = files_[file];
  if (!entry) entry = std::make_shared<File>(objects_, key, size, GetPath(file), page_count);
  unused_paths_.erase(entry->object.path());
  ++entry->use_count;
  return entry;
}

Status SharedSegmentStore::OpenFile(FileId file, const std::string& key, uint64_t size,
                                    uint32_t page_count) {
  const std::shared_ptr<File> entry = AddUse(file, key, size, page_count);
  Status status = ReadWithRepair([&](bool refetch) {
    const MutexLock lock(entry->load_mutex);
    return entry->is_loaded ? OkStatus() : entry->LoadEntries(refetch);
  });
  if (!status.ok()) CloseFile(file, /*is_obsolete=*/false, size);
  return status;
}

std::shared_ptr<SharedSegmentStore::File> SharedSegmentStore::GetFile(FileId file) const {
  const MutexLock lock(mutex_);
  return files_.at(file);
}

Status SharedSegmentStore::Read(FileId file, std::span<const Page> pages) const {
  const std::shared_ptr<File> entry = GetFile(file);
  const auto is_adjacent = [](const Page& a, const Page& b) {
    return a.number + 1 == b.number && a.out.data() + a.out.size() == b.out.data();
  };
  for (const std::span<const Page> run : pages | std::views::chunk_by(is_adjacent))
    RETURN_IF_ERROR(
        ReadWithRepair([&](bool refetch) { return entry->ReadRun(file, run, refetch); }));
  return OkStatus();
}

void SharedSegmentStore::CloseFile(FileId file, bool /*is_obsolete*/, size_t /*bytes*/) {
  const MutexLock lock(mutex_);
  const auto entry = files_.find(file);
  if (--entry->second->use_count > 0) return;
  if (!keeps_copies_) unlink(entry->second->object.path().c_str());
  files_.erase(entry);
}

StatusOr<uint64_t> SharedSegmentStore::Upload(FileId file, const std::string& key) {
  const std::shared_ptr<File> entry = GetFile(file);
  RETURN_IF_ERROR(entry->object.Upload(key));
  return entry->object.size();
}

Status SharedSegmentStore::Download(FileId file) { return GetFile(file)->object.Download(); }

bool SharedSegmentStore::IsDownloaded(FileId file) const {
  return GetFile(file)->object.is_complete();
}

std::vector<FileId> SharedSegmentStore::ListPartialFiles() const {
  std::vector<FileId> ids;
  const MutexLock lock(mutex_);
  for (const auto& [id, file] : files_) {
    if (!file->object.is_complete()) ids.push_back(id);
  }
  return ids;
}

Status SharedSegmentStore::CheckWritable() const {
  constexpr size_t kProbeBytes = size_t{4} << 20;
  const std::filesystem::path path = GetPath(GenerateRandomId());
  Status status = WriteCacheFile(OpenCacheFile(path).get(), 0, std::string(kProbeBytes, '\0'));
  unlink(path.c_str());
  return status;
}

void SharedSegmentStore::DeleteUnusedCopies() {
  const MutexLock lock(mutex_);
  for (const std::filesystem::path& path : std::exchange(unused_paths_, {})) unlink(path.c_str());
}

}  // namespace nearwell
