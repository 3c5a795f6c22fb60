#include "storage/store.h"

#include <rocksdb/write_batch.h>
#include <spdlog/spdlog.h>

#include <ranges>
#include <utility>

#include "base/bytes.h"
#include "storage/page_store.h"
#include "storage/private_directory.h"
#include "storage/rocksdb/commit_count_file.h"
#include "storage/rocksdb/read_snapshot.h"
#include "storage/rocksdb/space_reclaimer.h"
#include "storage/rocksdb/value_formats.h"
#include "storage/rocksdb/workarounds/purge_filter.h"
#include "storage/rocksdb/workarounds/rewrite.h"
#include "storage/rocksdb/zeroed_tail.h"

namespace nearwell {
namespace {

// Checks the format version and the commit count read-only. It must precede a writable open, which
// would delete unreferenced files. Returns the version, or 0 if the records have none yet.
StatusOr<int> ValidateRecords(DatabaseOptions database_options,
                              CommitCountFile& commit_count_file) {
  if (commit_count_file.acknowledged() == 0 && !exists(database_options.directory / "CURRENT"))
    return 0;
  database_options.column_families.resize(1);  // A newer format may have other column families.
  ASSIGN_OR_RETURN(const std::unique_ptr<DatabaseHandle> records,
                   DatabaseHandle::OpenReadOnly(database_options));
  ASSIGN_OR_RETURN(const int format_version, ReadFormatVersion(*records));
  ASSIGN_OR_RETURN(const uint64_t stored_count, CommitCountFile::ReadStoredCount(*records));
  if (stored_count < commit_count_file.acknowledged()) {
    return Error(StatusCode::kDataLoss, "{} ({} acknowledged writes are missing)",
                 kCorruptRecordsMessage, commit_count_file.acknowledged() - stored_count);
  }
  commit_count_file.SetCount(stored_count);
  return format_version;
}

// Like ValidateRecords(), but also truncates logs whose last write was zero-filled, if that loses
// no acknowledged write.
StatusOr<int> ValidateAndRepairRecords(const DatabaseOptions& database_options,
                                       CommitCountFile& commit_count_file) {
  StatusOr<int> format_version = ValidateRecords(database_options, commit_count_file);
  const auto revalidate = [&] {
    const StatusOr<int> result = ValidateRecords(database_options, commit_count_file);
    if (result.ok()) format_version = result;
    return result.ok();
  };
  if (absl::IsDataLoss(format_version.status()) &&
      TruncateZeroedTails(database_options.directory, revalidate)) {
    spdlog::warn("discarded an unacknowledged write at the end of the write-ahead log");
  }
  return format_version;
}

Status VisitRecord(Sequence sequence, std::string_view value, std::string_view amendment,
                   RecordVisitor visit) {
  ASSIGN_OR_RETURN(const Record record, DecodeRecord(sequence, value, amendment));
  return visit(record);
}

// Visits the tombstones, whose values are empty, and the attribute updates in `range`.
Status ScanAmendments(const Database& database, CollectionId collection, SequenceRange range,
                      absl::FunctionRef<Status(Sequence, std::string_view value)> visit) {
  return ReadSnapshot(database).Scan(ColumnFamily::kTombstones, EncodeKey(collection, range.begin),
                                     EncodeKey(collection, range.end),
                                     [&](std::string_view key, std::string_view value) {
                                       return visit(DecodeKeyInteger(key, 1), value);
                                     });
}

}  // namespace

StatusOr<std::unique_ptr<Store>> Store::Open(const std::filesystem::path& directory,
                                             size_t memory_bytes, StorageEnv storage_env) {
  RETURN_IF_ERROR(CreatePrivateDirectory(directory));
  std::unique_ptr<Store> store(new Store);
  ASSIGN_OR_RETURN(store->commit_count_file_, CommitCountFile::Open(directory));
  DatabaseOptions database_options =
      DatabaseOptions::ForRecords(directory, memory_bytes, storage_env);
  for (const ColumnFamily column_family :
       {ColumnFamily::kRecords, ColumnFamily::kIds, ColumnFamily::kTombstones}) {
    database_options.column_families[std::to_underlying(column_family)].options.compaction_filter =
        store->purge_filter_.get();
  }
  InstallRewriteHooks(database_options);
  ASSIGN_OR_RETURN(store->format_version_,
                   ValidateAndRepairRecords(database_options, *store->commit_count_file_));
  ASSIGN_OR_RETURN(store->database_, Database::Open(database_options));
  store->reclaimer_ = std::make_unique<SpaceReclaimer>(*store->database_, *store->purge_filter_);
  if (store->format_version_ == 0)
    RETURN_IF_ERROR(store->Upgrade([](StoredCollection& /*collection*/) { return OkStatus(); }));
  ASSIGN_OR_RETURN(store->pages_, PageStore::Open(directory, storage_env));
  // The data directory itself may have other uses, such as being a mount point.
  RestrictToOwner(database_options.directory);
  RestrictToOwner(store->pages_->directory());
  return store;
}

Store::Store() : purge_filter_(std::make_unique<PurgeFilter>()) {}
Store::~Store() = default;

Status Store::Upgrade(absl::FunctionRef<Status(StoredCollection&)> convert) {
  if (format_version_ == kFormatVersion) return OkStatus();
  Batch batch(*this, 0);
  RETURN_IF_ERROR(ScanCollections([&](StoredCollection stored) {
    RETURN_IF_ERROR(convert(stored));
    batch.collection_ = stored.id;
    batch.PutConfig(stored.config);
    batch.PutManifest(stored.manifest);
    batch.Erase(ColumnFamily::kStatistics, EncodeKey(stored.id));
    return OkStatus();
  }));
  batch.Put(ColumnFamily::kDefault, kFormatKey, std::to_string(kFormatVersion));
  RETURN_IF_ERROR(Commit(batch));
  if (const auto previous = std::exchange(format_version_, kFormatVersion); previous != 0) {
    spdlog::info(
        "migrated the data directory from format {} to {}, which earlier releases cannot open",
        previous, kFormatVersion);
  }
  return OkStatus();
}

Status Store::Commit(Batch& batch) {
  RETURN_IF_ERROR(batch.status_);
  RETURN_IF_ERROR(database_->options().ConvertStatus(
      batch.writes_->Merge(CommitCountFile::kCommitsKey, AsBytes(std::array{uint64_t{1}}))));
  RETURN_IF_ERROR(database_->Commit(*batch.writes_));
  commit_count_file_->RecordCommit();
  return OkStatus();
}

Status Store::failure() const {
  RETURN_IF_ERROR(database_->failure());
  return pages_->failure();
}

Status Store::CheckFreeSpace(uint64_t bytes) const {
  Status status = database_->CheckFreeSpace(bytes);
  if (absl::IsResourceExhausted(status)) reclaimer_->Expedite();
  return status;
}

Status Store::CheckWritable(uint64_t bytes) const {
  RETURN_IF_ERROR(failure());
  return CheckFreeSpace(bytes);
}

// A record is written twice: to the WAL, and to an SST file. Its id is stored again in the id
// index.
uint64_t Store::EstimateDiskBytes(const ItemView& item) {
  constexpr size_t kKeyAndFramingBytes = 56;
  return 2 * (item.bytes() + item.id.size() + kKeyAndFramingBytes);
}

Status Store::corruption() const { return database_->corruption(); }

Status Store::ScanCollections(absl::FunctionRef<Status(const StoredCollection&)> visit) const {
  return ReadSnapshot(*database_)
      .Scan(ColumnFamily::kConfigs, EncodeKey(0), EncodeKey(UINT64_MAX),
            [&](std::string_view key, std::string_view /*config*/) -> Status {
              ASSIGN_OR_RETURN(const StoredCollection stored,
                               ReadCollection(DecodeKeyInteger(key, 0)));
              return visit(stored);
            });
}

StatusOr<StoredCollection> Store::ReadCollection(CollectionId collection) const {
  StoredCollection stored;
  stored.id = collection;
  RETURN_IF_ERROR(database_->Read([&](const DatabaseHandle& handle) -> Status {
    for (const auto& [column_family, value] :
         {std::pair(ColumnFamily::kConfigs, &stored.config),
          std::pair(ColumnFamily::kManifests, &stored.manifest)}) {
      ASSIGN_OR_RETURN(auto found, handle.Get(column_family, EncodeKey(collection)));
      if (found) *value = *std::move(found);
    }
    return OkStatus();
  }));
  return stored;
}

// A collection's manifest is written first and erased last.
StatusOr<std::set<CollectionId>> Store::ListCollectionIds() const {
  std::set<CollectionId> collection_ids;
  RETURN_IF_ERROR(ReadSnapshot(*database_)
                      .Scan(ColumnFamily::kManifests, EncodeKey(0), EncodeKey(UINT64_MAX),
                            [&](std::string_view key, std::string_view /*value*/) {
                              collection_ids.insert(DecodeKeyInteger(key, 0));
                              return OkStatus();
                            }));
  return collection_ids;
}

StatusOr<std::vector<std::optional<Sequence>>> Store::FindSequences(
    CollectionId collection, std::span<const std::string_view> ids) const {
  std::vector<std::optional<Sequence>> sequences(ids.size());
  std::vector<size_t> order(std::from_range, std::views::iota(0UZ, ids.size()));
  std::ranges::sort(order, {}, [&](size_t i) { return ids[i]; });
  // Each value pins a block of the cache, so the batches are small.
  constexpr size_t kBatchSize = 128;
  std::vector<std::string> keys;
  for (const auto batch : order | std::views::chunk(kBatchSize)) {
    keys.clear();
    for (const size_t i : batch) keys.push_back(EncodeKey(collection, ids[i]));
    const auto decode = [&](size_t index, std::string_view value) -> Status {
      ASSIGN_OR_RETURN(sequences[batch[static_cast<ptrdiff_t>(index)]], DecodeSequence(value));
      return OkStatus();
    };
    RETURN_IF_ERROR(database_->Read([&](const DatabaseHandle& handle) {
      return handle.MultiGet(ColumnFamily::kIds, keys, decode);
    }));
  }
  return sequences;
}

Status Store::FindRecords(CollectionId collection, std::span<const std::string_view> ids,
                          RecordVisitor visit) const {
  ReadSnapshot snapshot(*database_);
  for (const std::string_view id : ids) {
    ASSIGN_OR_RETURN(const auto found, snapshot.Get(ColumnFamily::kIds, EncodeKey(collection, id)));
    if (!found) continue;
    ASSIGN_OR_RETURN(const Sequence sequence, DecodeSequence(*found));
    const std::string key = EncodeKey(collection, sequence);
    ASSIGN_OR_RETURN(const auto value, snapshot.Get(ColumnFamily::kRecords, key));
    ASSIGN_OR_RETURN(const auto amendment, snapshot.Get(ColumnFamily::kTombstones, key));
    RETURN_IF_ERROR(VisitRecord(sequence, value ? *value : std::string_view(),
                                amendment ? *amendment : std::string_view(), visit));
  }
  return OkStatus();
}

Status Store::ScanRecords(CollectionId collection, SequenceRange range, RecordVisitor visit) const {
  return ReadSnapshot(*database_)
      .ScanJoined({ColumnFamily::kRecords, ColumnFamily::kTombstones},
                  EncodeKey(collection, range.begin), EncodeKey(collection, range.end),
                  [&](std::string_view key, std::string_view value, std::string_view amendment) {
                    return VisitRecord(DecodeKeyInteger(key, 1), value, amendment, visit);
                  });
}

StatusOr<std::vector<Sequence>> Store::ListTombstones(CollectionId collection,
                                                      SequenceRange range) const {
  std::vector<Sequence> sequences;
  RETURN_IF_ERROR(
      ScanAmendments(*database_, collection, range, [&](Sequence sequence, std::string_view value) {
        if (value.empty()) sequences.push_back(sequence);
        return OkStatus();
      }));
  return sequences;
}

Status Store::ScanAttributeUpdates(CollectionId collection, SequenceRange range,
                                   absl::FunctionRef<Status(const AttributeUpdate&)> visit) const {
  return ScanAmendments(
      *database_, collection, range, [&](Sequence sequence, std::string_view value) -> Status {
        if (value.empty()) return OkStatus();
        ASSIGN_OR_RETURN(const AttributeUpdate update, DecodeAttributeUpdate(sequence, value));
        return visit(update);
      });
}

Status Store::Flush() { return database_->Flush(); }

Status Store::FlushIfWorthwhile(uint64_t new_bytes) {
  uint64_t level_one_bytes = 0;
  RETURN_IF_ERROR(database_->Read([&](const DatabaseHandle& handle) {
    rocksdb::ColumnFamilyHandle* const records = handle.GetColumnFamily(ColumnFamily::kRecords);
    handle.db().GetIntProperty(records, rocksdb::DB::Properties::kLiveSstFilesSize,
                               &level_one_bytes);
    level_one_bytes =
        std::min(level_one_bytes, handle.db().GetOptions(records).max_bytes_for_level_base);
    return OkStatus();
  }));
  return 8 * new_bytes >= level_one_bytes ? Flush() : OkStatus();
}

void Store::RequestReclaim(CollectionId collection, SequenceRange range,
                           std::optional<uint64_t> stored_bytes) {
  reclaimer_->AddErasedRange(collection, range, stored_bytes);
}

void Store::RequestPurge(CollectionId collection, std::optional<uint64_t> stored_bytes) {
  reclaimer_->AddDroppedCollection(collection, stored_bytes);
}

Status Store::ReclaimIfDue() {
  return reclaimer_->RunIfDue([&](const std::vector<CollectionId>& purged) {
    Batch batch(*this, 0);
    for (const CollectionId collection : purged) {
      batch.Erase(ColumnFamily::kManifests, EncodeKey(collection));
    }
    return Commit(batch);
  });
}

}  // namespace nearwell
