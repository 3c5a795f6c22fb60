#include "storage/salvage_reader.h"

#include "storage/private_directory.h"
#include "storage/rocksdb/commit_count_file.h"
#include "storage/rocksdb/database_handle.h"
#include "storage/rocksdb/value_formats.h"

namespace nearwell {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMemoryBytes = size_t{256} << 20;

// Visits the keys in [begin, end) until `visit` returns false. Returns false on a read error.
bool Scan(const DatabaseHandle& records, ColumnFamily column_family, const std::string& begin,
          const std::string& end,
          absl::FunctionRef<bool(std::string_view key, std::string_view value)> visit) {
  const rocksdb::Slice upper_bound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &upper_bound;
  options.auto_prefix_mode = true;
  const std::unique_ptr<rocksdb::Iterator> iterator(
      records.db().NewIterator(options, records.GetColumnFamily(column_family)));
  iterator->Seek(begin);
  while (iterator->Valid() &&
         visit(iterator->key().ToStringView(), iterator->value().ToStringView())) {
    iterator->Next();
  }
  return iterator->status().ok();
}

}  // namespace

SalvageReader::SalvageReader() = default;

SalvageReader::~SalvageReader() {
  records_.reset();
  std::error_code ignored;
  if (repaired_) fs::remove_all(options_->directory, ignored);
}

StatusOr<std::unique_ptr<SalvageReader>> SalvageReader::Open(const fs::path& directory,
                                                             const fs::path& scratch_directory) {
  std::unique_ptr<SalvageReader> salvage_reader(new SalvageReader);
  salvage_reader->options_ =
      std::make_unique<DatabaseOptions>(DatabaseOptions::ForRecords(directory, kMemoryBytes, {}));
  DatabaseOptions& database_options = *salvage_reader->options_;
  if (std::error_code error; !is_directory(database_options.directory, error)) {
    return Error(StatusCode::kNotFound, "{} contains no records", directory.string());
  }
  ASSIGN_OR_RETURN(salvage_reader->commit_count_file_, CommitCountFile::Open(directory));
  database_options.options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  database_options.options.paranoid_checks = false;

  salvage_reader->records_ = DatabaseHandle::OpenReadOnly(database_options).value_or(nullptr);
  if (salvage_reader->records_) salvage_reader->CountLostCommits();
  if (!salvage_reader->records_ || salvage_reader->IsManifestTruncated()) {
    RETURN_IF_ERROR(salvage_reader->Repair(scratch_directory));
    salvage_reader->CountLostCommits();
  }
  // Other errors are ignored, since the default column family may be the corrupt one.
  Status format_status = ReadFormatVersion(*salvage_reader->records_).status();
  if (absl::IsFailedPrecondition(format_status)) return format_status;
  return salvage_reader;
}

void SalvageReader::CountLostCommits() {
  const StatusOr<uint64_t> stored_count = CommitCountFile::ReadStoredCount(*records_);
  lost_commits_.reset();
  if (stored_count.ok())
    lost_commits_ = std::max(commit_count_file_->acknowledged(), *stored_count) - *stored_count;
}

// Detects a truncated RocksDB manifest, which still opens. Unlisted SST files alone do not prove
// truncation, since a crash also leaves some.
bool SalvageReader::IsManifestTruncated() const {
  std::vector<rocksdb::LiveFileMetaData> live_files;
  records_->db().GetLiveFilesMetaData(&live_files);
  std::set<fs::path> live_names;
  for (const rocksdb::LiveFileMetaData& file : live_files)
    live_names.insert(file.relative_filename);
  bool has_unlisted_file = false;
  for (const fs::path& path : fs::directory_iterator(options_->directory)) {
    if (path.extension() == ".sst" && live_names.erase(path.filename()) == 0)
      has_unlisted_file = true;
  }
  return has_unlisted_file && (!live_names.empty() || lost_commits_ != 0);
}

Status SalvageReader::Repair(const fs::path& scratch_directory) {
  records_.reset();
  std::error_code error;

  RETURN_IF_ERROR(CreatePrivateDirectory(scratch_directory.parent_path()));
  fs::copy(std::exchange(options_->directory, scratch_directory), scratch_directory, error);
  repaired_ = true;
  if (error)
    return Error(StatusCode::kUnavailable, "{}: {}", scratch_directory.string(), error.message());
  RETURN_IF_ERROR(options_->ConvertStatus(
      rocksdb::RepairDB(scratch_directory, options_->options, options_->column_families)));
  ASSIGN_OR_RETURN(records_, DatabaseHandle::Open(*options_));
  return OkStatus();
}

StatusOr<std::map<CollectionId, std::string>> SalvageReader::ReadConfigs() const {
  std::map<CollectionId, std::string> configs;
  const auto read_configs = [&](ColumnFamily column_family, std::string_view prefix) {
    return Scan(*records_, column_family, std::string(prefix) + EncodeKey(0),
                std::string(prefix) + EncodeKey(UINT64_MAX),
                [&](std::string_view key, std::string_view config) {
                  configs.emplace(DecodeKeyInteger(key.substr(prefix.size()), 0), config);
                  return true;
                });
  };
  const bool complete = read_configs(ColumnFamily::kConfigs, "");
  if (read_configs(ColumnFamily::kDefault, kBackupConfigPrefix) || complete) return configs;
  return absl::DataLossError("both copies of the collection configs are corrupt");
}

StatusOr<bool> SalvageReader::ScanRecords(CollectionId collection, RecordVisitor visit) const {
  bool complete = true;
  Status status;
  Sequence next_sequence = 0;
  const auto visit_record = [&](Sequence sequence, std::string_view value) {
    next_sequence = sequence + 1;
    // If an update is unreadable, the item is recovered with its original attributes.
    const auto amendment =
        records_->Get(ColumnFamily::kTombstones, EncodeKey(collection, sequence));
    const std::string update = amendment.value_or(std::nullopt).value_or("");
    const StatusOr<Record> record = DecodeRecord(sequence, value, update);
    complete = complete && amendment.ok() && record.ok();
    if (record.ok()) status = visit(*record);
    return status.ok();
  };
  // Each record has consumed at least one RocksDB sequence number.
  const Sequence end = records_->db().GetLatestSequenceNumber();
  while (status.ok() && next_sequence < end &&
         !Scan(
             *records_, ColumnFamily::kRecords, EncodeKey(collection, next_sequence),
             EncodeKey(collection + 1),
             [&](std::string_view key, std::string_view value) {
               return visit_record(DecodeKeyInteger(key, 1), value);
             })) {
    // One corrupt block stops an iterator over all SST files, but fails only the point lookups
    // within that block.
    constexpr Sequence kPointLookupCount = 1024;
    for (const Sequence lookup_end = next_sequence + kPointLookupCount;
         status.ok() && next_sequence < lookup_end;) {
      const Sequence sequence = next_sequence++;
      const auto value = records_->Get(ColumnFamily::kRecords, EncodeKey(collection, sequence));
      complete = complete && value.ok();
      if (value.ok() && value->has_value()) visit_record(sequence, **value);
    }
  }
  RETURN_IF_ERROR(status);
  return complete;
}

void SalvageReader::ScanDamagedIds(
    CollectionId collection,
    absl::FunctionRef<void(std::string_view id, bool has_record)> visit) const {
  Scan(*records_, ColumnFamily::kIds, EncodeKey(collection), EncodeKey(collection + 1),
       [&](std::string_view key, std::string_view value) {
         const Sequence sequence = DecodeSequence(value).value_or(UINT64_MAX);
         const auto record_key = EncodeKey(collection, sequence);
         const bool has_record =
             records_->Get(ColumnFamily::kRecords, record_key).value_or(std::nullopt).has_value();
         if (!has_record || !records_->Get(ColumnFamily::kTombstones, record_key).ok())
           visit(key.substr(sizeof(CollectionId)), has_record);
         return true;
       });
}

}  // namespace nearwell
