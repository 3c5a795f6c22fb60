#include "storage/page_store.h"

#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_writer.h>

#include "storage/rocksdb/database.h"
#include "storage/rocksdb/workarounds/ingest_prefetch_file_system.h"

namespace nearwell {
namespace {

using Page = PageStore::Page;

constexpr std::string_view kStagingDirectory = "drafts";

Status CopyPageValue(FileId file, const Page& page, const rocksdb::Slice& value) {
  if (value.size() != page.out.size()) {
    return Error(StatusCode::kDataLoss, "page {} of segment {} is missing, or has the wrong size",
                 page.number, file);
  }
  value.ToStringView().copy(page.out.data(), page.out.size());
  return OkStatus();
}

Status ReadConsecutivePages(const DatabaseHandle& database, FileId file,
                            std::span<const Page> pages) {
  // An upper bound on the SST overhead per page: its key, lengths and checksum.
  constexpr size_t kFramingBytes = 48;
  rocksdb::ReadOptions options;
  for (const Page& page : pages.subspan(1))
    options.readahead_size += page.out.size() + kFramingBytes;
  const std::unique_ptr<rocksdb::Iterator> iterator(
      database.db().NewIterator(options, database.GetColumnFamily(ColumnFamily::kDefault)));
  for (const Page& page : pages) {
    const std::string key = EncodeKey(file, page.number);
    &page == pages.data() ? iterator->Seek(key) : iterator->Next();
    RETURN_IF_ERROR(database.options().ConvertStatus(iterator->status()));
    RETURN_IF_ERROR(CopyPageValue(
        file, page,
        iterator->Valid() && iterator->key() == key ? iterator->value() : rocksdb::Slice()));
  }
  return OkStatus();
}

Status ReadScatteredPages(const DatabaseHandle& database, FileId file,
                          std::span<const Page> pages) {
  std::vector<std::string> key_strings;
  for (const Page& page : pages) key_strings.push_back(EncodeKey(file, page.number));
  const std::vector<rocksdb::Slice> keys(std::from_range, key_strings);
  std::vector<rocksdb::PinnableSlice> values(pages.size());
  std::vector<rocksdb::Status> statuses(pages.size());
  database.db().MultiGet({}, database.GetColumnFamily(ColumnFamily::kDefault), keys.size(),
                         keys.data(), values.data(), statuses.data(), /*sorted_input=*/true);
  for (size_t i = 0; i < pages.size(); ++i) {
    RETURN_IF_ERROR(database.options().ConvertStatus(statuses[i]));
    RETURN_IF_ERROR(CopyPageValue(file, pages[i], values[i]));
  }
  return OkStatus();
}

}  // namespace

class PageStore::PageFileBuilder final : public FileBuilder {
 public:
  PageFileBuilder(const PageStore& store, FileId id, std::filesystem::path path);
  ~PageFileBuilder() override;

  Status Open() { return database_.options().ConvertStatus(sst_writer_->Open(path_)); }

  FileId id() const override { return id_; }
  Status Write(uint32_t page, std::string_view bytes) override;
  Status Commit() override;

 private:
  Database& database_;
  IngestPrefetchFileSystem& file_system_;
  uint64_t first_block_bytes_ = 0;
  FileId id_;
  std::filesystem::path path_;
  std::unique_ptr<rocksdb::SstFileWriter> sst_writer_;
};

PageStore::PageFileBuilder::PageFileBuilder(const PageStore& store, FileId id,
                                            std::filesystem::path path)
    : database_(*store.database_),
      file_system_(*store.file_system_),
      id_(id),
      path_(std::move(path)),
      sst_writer_(std::make_unique<rocksdb::SstFileWriter>(
          rocksdb::EnvOptions(),
          rocksdb::Options(database_.options().options,
                           database_.options().column_families.front().options),
          /*column_family=*/nullptr, /*invalidate_page_cache=*/false)) {}

PageStore::PageFileBuilder::~PageFileBuilder() {
  file_system_.Unregister(path_);
  // If this deletion fails, the next PageStore::Open() removes the file.
  database_.options().options.env->DeleteFile(path_).PermitUncheckedError();
}

Status PageStore::PageFileBuilder::Write(uint32_t page, std::string_view bytes) {
  RETURN_IF_ERROR(database_.options().ConvertStatus(sst_writer_->Put(EncodeKey(id_, page), bytes)));
  // The block of a page is written when the next page is added.
  if (page == 1) first_block_bytes_ = sst_writer_->FileSize();
  return OkStatus();
}

Status PageStore::PageFileBuilder::Commit() {
  const uint64_t last_block_offset = sst_writer_->FileSize();
  rocksdb::ExternalSstFileInfo file_info;
  RETURN_IF_ERROR(database_.options().ConvertStatus(sst_writer_->Finish(&file_info)));
  file_system_.Register(path_, {first_block_bytes_, last_block_offset, file_info.file_size});
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  return database_.Write([&](const DatabaseHandle& handle) {
    return handle.db().IngestExternalFile({path_}, options);
  });
}

StatusOr<std::unique_ptr<PageStore>> PageStore::Open(const std::filesystem::path& directory,
                                                     StorageEnv storage_env) {
  std::unique_ptr<PageStore> store(new PageStore(storage_env));
  const DatabaseOptions database_options =
      DatabaseOptions::ForPages(directory, {store->env_.get()});
  std::error_code error;
  std::filesystem::remove_all(database_options.directory / kStagingDirectory, error);
  if (error) return Error(StatusCode::kUnavailable, "{}: {}", kStagingDirectory, error.message());

  StatusOr<std::unique_ptr<Database>> database = Database::Open(database_options);
  if (absl::IsDataLoss(database.status())) {
    // The RocksDB manifest is corrupt. Every segment will be found missing, and rebuilt.
    RETURN_IF_ERROR(database_options.ConvertStatus(
        rocksdb::DestroyDB(database_options.directory, {database_options.options, {}})));
    database = Database::Open(database_options);
  }
  ASSIGN_OR_RETURN(store->database_, std::move(database));
  ASSIGN_OR_RETURN(const std::vector<FileId> files, store->ListFiles());
  for (const FileId file : files) store->next_id_ = std::max(store->next_id_.load(), file + 1);
  return store;
}

// File ids start at the current time, so that the id of a lost file that a manifest still
// references is not reused.
PageStore::PageStore(StorageEnv storage_env)
    : file_system_(std::make_shared<IngestPrefetchFileSystem>(
          storage_env.env != nullptr ? storage_env.env->GetFileSystem()
                                     : rocksdb::FileSystem::Default())),
      env_(rocksdb::NewCompositeEnv(file_system_)),
      next_id_(rocksdb::Env::Default()->NowMicros()) {}

PageStore::~PageStore() { EraseMarkedFiles(); }

StatusOr<std::unique_ptr<SegmentStore::FileBuilder>> PageStore::NewFile() {
  const DatabaseOptions& database_options = database_->options();
  const std::filesystem::path staging_directory = database_options.directory / kStagingDirectory;
  RETURN_IF_ERROR(database_options.ConvertStatus(
      database_options.options.env->CreateDirIfMissing(staging_directory)));
  const FileId id = next_id_++;
  auto builder =
      std::make_unique<PageFileBuilder>(*this, id, staging_directory / fmt::format("{}.sst", id));
  RETURN_IF_ERROR(builder->Open());
  return builder;
}

Status PageStore::Read(FileId file, std::span<const Page> pages) const {
  return database_->Read([&](const DatabaseHandle& handle) {
    std::vector<Page> scattered;
    for (size_t begin = 0, end = 1; begin < pages.size(); begin = end++) {
      while (end < pages.size() && pages[end].number == pages[end - 1].number + 1) ++end;
      if (end - begin == 1) {
        scattered.push_back(pages[begin]);
      } else {
        RETURN_IF_ERROR(ReadConsecutivePages(handle, file, pages.subspan(begin, end - begin)));
      }
    }
    return ReadScatteredPages(handle, file, scattered);
  });
}

void PageStore::CloseFile(FileId file, bool is_obsolete, size_t bytes) {
  if (!is_obsolete) return;
  // Each erasure takes time in proportion to the number of files, so small ones wait for a batch.
  constexpr size_t kMaxDeferredBytes = size_t{256} << 10;
  MarkForErasure(file);
  if (bytes > kMaxDeferredBytes) EraseMarkedFiles();
}

StatusOr<std::vector<FileId>> PageStore::ListFiles() const {
  rocksdb::ColumnFamilyMetaData metadata;
  RETURN_IF_ERROR(database_->Read([&](const DatabaseHandle& handle) {
    handle.db().GetColumnFamilyMetaData(&metadata);
    return OkStatus();
  }));
  std::vector<FileId> files;
  for (const rocksdb::LevelMetaData& level : metadata.levels) {
    for (const rocksdb::SstFileMetaData& sst_file : level.files) {
      files.push_back(DecodeKeyInteger(sst_file.smallestkey, 0));
    }
  }
  return files;
}

void PageStore::MarkForErasure(FileId file) {
  const MutexLock lock(mutex_);
  marked_files_.push_back(file);
}

void PageStore::EraseMarkedFiles() {
  MutexLock lock(mutex_);
  const std::vector<FileId> files = std::exchange(marked_files_, {});
  lock.Unlock();
  if (files.empty()) return;
  std::vector<std::string> bounds;
  for (const FileId file : files)
    bounds.append_range(std::array{EncodeKey(file), EncodeKey(file + 1)});
  const std::vector<rocksdb::Slice> slices(std::from_range, bounds);
  std::vector<rocksdb::RangePtr> ranges;
  for (size_t i = 0; i < slices.size(); i += 2) ranges.emplace_back(&slices[i], &slices[i + 1]);
  const Status status = database_->Write([&](const DatabaseHandle& handle) {
    return rocksdb::DeleteFilesInRanges(&handle.db(),
                                        handle.GetColumnFamily(ColumnFamily::kDefault),
                                        ranges.data(), ranges.size(), /*include_end=*/false);
  });
  lock.Lock();
  if (!status.ok()) marked_files_.append_range(files);
}

const std::filesystem::path& PageStore::directory() const { return database_->options().directory; }

Status PageStore::failure() const { return database_->failure(); }

}  // namespace nearwell
