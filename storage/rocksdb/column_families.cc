#include "storage/rocksdb/column_families.h"

#include <endian.h>
#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/system_limits.h"
#include "storage/rocksdb/collection_blocks.h"
#include "storage/rocksdb/memtable.h"
#include "storage/rocksdb/workarounds/options.h"

namespace nearwell {
namespace {

constexpr std::array kColumnFamilyNames = {"default", "configs", "manifests", "statistics",
                                           "records", "ids",     "tombstones"};

// These column families have a prefix filter, so a scan across collections needs auto_prefix_mode.
bool IsKeyedBySequence(ColumnFamily column_family) {
  return column_family == ColumnFamily::kRecords || column_family == ColumnFamily::kTombstones;
}

rocksdb::DBOptions MakeCommonOptions(StorageEnv storage_env) {
  rocksdb::DBOptions options;
  if (storage_env.env != nullptr) options.env = storage_env.env;
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  options.allow_fallocate = false;
  options.info_log = std::make_shared<NullLogger>();
  options.stats_dump_period_sec = 0;
  options.max_open_files = DescriptorBudget::FromCurrentLimit().table_files();
  // Each shard rounds its capacity up, so the default of 64 would exceed a small limit.
  options.table_cache_numshardbits = 2;
  return options;
}

rocksdb::ColumnFamilyOptions MakeColumnFamilyOptions(
    rocksdb::BlockBasedTableOptions table_options) {
  table_options.format_version = 5;  // Newer RocksDB defaults to one that 7.8 cannot open.
  table_options.checksum = rocksdb::kXXH3;
  rocksdb::ColumnFamilyOptions options;
  options.compression = rocksdb::kNoCompression;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table_options));
  return options;
}

}  // namespace

std::string EncodeKey(uint64_t prefix) { return std::string(AsBytes(std::array{htobe64(prefix)})); }

std::string EncodeKey(uint64_t prefix, uint64_t number) {
  return std::string(AsBytes(std::array{htobe64(prefix), htobe64(number)}));
}

std::string EncodeKey(uint64_t prefix, std::string_view name) {
  return EncodeKey(prefix).append(name);
}

uint64_t DecodeKeyInteger(std::string_view key, size_t index) {
  return be64toh(LoadUnaligned<uint64_t>(key.data() + index * sizeof(uint64_t)));
}

DatabaseOptions DatabaseOptions::ForRecords(const std::filesystem::path& data_directory,
                                            size_t memory_bytes, StorageEnv storage_env) {
  DatabaseOptions database_options{data_directory / "records", MakeCommonOptions(storage_env), {}};
  // The default mode silently drops every synced write that follows a corrupt byte.
  database_options.options.wal_recovery_mode =
      rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  database_options.options.max_open_files = std::min(database_options.options.max_open_files, 256);
  // Atomic flush keeps the commit count from getting ahead of the other column families on disk.
  database_options.options.atomic_flush = true;
  const size_t buffer_bytes = std::min(memory_bytes / 2, size_t{48} << 20);
  database_options.options.db_write_buffer_size = buffer_bytes;
  database_options.options.max_total_wal_size = std::min(2 * memory_bytes, size_t{256} << 20);

  const std::shared_ptr<rocksdb::Cache> cache = rocksdb::NewLRUCache(memory_bytes / 4);
  for (const char* name : kColumnFamilyNames) {
    const auto column_family = static_cast<ColumnFamily>(database_options.column_families.size());
    rocksdb::BlockBasedTableOptions table_options;
    table_options.block_cache = cache;
    // Otherwise indexes and filters stay in memory whole, and grow with the collections.
    table_options.cache_index_and_filter_blocks = true;
    table_options.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
    table_options.partition_filters = true;
    if (column_family == ColumnFamily::kIds)
      table_options.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    if (column_family == ColumnFamily::kRecords) table_options.block_size = size_t{32} << 10;
    if (column_family == ColumnFamily::kIds || IsKeyedBySequence(column_family)) {
      table_options.flush_block_policy_factory = NewCollectionBlockPolicy();
    }
    if (IsKeyedBySequence(column_family)) {
      // A filter on collection ids keeps a scan out of the files that hold only other collections,
      // where it would fail on their corrupt blocks.
      table_options.filter_policy.reset(rocksdb::NewBloomFilterPolicy(20));
      table_options.whole_key_filtering = false;
      table_options.partition_filters = false;
    }
    rocksdb::ColumnFamilyOptions& options =
        database_options.column_families.emplace_back(name, MakeColumnFamilyOptions(table_options))
            .options;
    if (IsKeyedBySequence(column_family)) {
      options.prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(sizeof(CollectionId)));
    }
    options.memtable_factory = CreateBytewiseMemTableFactory();
    options.write_buffer_size = kUnreachableBufferBytes;
    options.arena_block_size = std::min(RoundUp(buffer_bytes / 32, 4096), size_t{1} << 20);
    if (column_family == ColumnFamily::kIds) {
      // Most ids that are looked up are new.
      options.memtable_whole_key_filtering = true;
      options.memtable_prefix_bloom_size_ratio =
          0.02 * static_cast<double>(buffer_bytes) / kUnreachableBufferBytes;
    }
  }
  // The commit count needs this built-in operator: RocksDB rejects Merge() unless one is set.
  rocksdb::MergeOperator::CreateFromString(
      {}, "uint64add", &database_options.column_families.front().options.merge_operator)
      .PermitUncheckedError();
  return database_options;
}

DatabaseOptions DatabaseOptions::ForPages(const std::filesystem::path& data_directory,
                                          StorageEnv storage_env) {
  rocksdb::BlockBasedTableOptions table_options;
  table_options.no_block_cache = true;  // The page cache holds pages in the form that is scanned.
  table_options.block_size = 1;         // One block per page, regardless of page size.
  DatabaseOptions database_options{
      data_directory / "pages",
      MakeCommonOptions(storage_env),
      {{kColumnFamilyNames.front(), MakeColumnFamilyOptions(table_options)}},
      /*derived=*/true};
  database_options.options.paranoid_checks = false;
  // Each segment is one ingested SST file, which is only ever read or deleted whole.
  database_options.column_families.front().options.disable_auto_compactions = true;
  return database_options;
}

Status DatabaseOptions::ConvertStatus(const rocksdb::Status& status) const {
  if (status.ok()) return OkStatus();
  if (status.IsNoSpace()) {
    return WithReason(reason::kDiskFull, Error(StatusCode::kResourceExhausted,
                                               "the disk is full ({})", status.ToString()));
  }
  if (status.IsCorruption() || status.IsNotFound() || status.IsPathNotFound()) {
    return Error(StatusCode::kDataLoss, "{} ({})",
                 derived ? "index pages are corrupt, and will be rebuilt if disk space allows"
                         : kCorruptRecordsMessage,
                 status.ToString());
  }
  return Error(status.IsIOError() || status.IsIncomplete() ? StatusCode::kUnavailable
                                                           : StatusCode::kInternal,
               "storage: {}", status.ToString());
}

}  // namespace nearwell
