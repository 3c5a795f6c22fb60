// Column families, key encodings and options of the two databases.
#pragma once

#include <rocksdb/db.h>

#include <array>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "storage/record.h"
#include "storage/storage_env.h"

namespace nearwell {

enum class ColumnFamily : uint8_t {
  kDefault,
  kConfigs,
  kManifests,
  kStatistics,
  kRecords,
  kIds,
  kTombstones  // Also holds attribute updates, which the tombstone of their record overwrites.
};

// Encodes a key. Integers are big-endian, so that byte order is numeric order.
std::string EncodeKey(uint64_t prefix);
std::string EncodeKey(uint64_t prefix, uint64_t number);
std::string EncodeKey(uint64_t prefix, std::string_view name);
// Decodes the integer at `index` (0 or 1) of `key`.
uint64_t DecodeKeyInteger(std::string_view key, size_t index);

inline constexpr int kFormatVersion = 2;
inline constexpr std::string_view kFormatKey = "format";

// The default column family holds a backup copy of each config under this prefix, because records
// cannot be interpreted without their config.
inline constexpr std::string_view kBackupConfigPrefix = "config ";

inline constexpr std::string_view kCorruptRecordsMessage =
    "the stored records are corrupt; restore a backup into a new data directory, or recover the "
    "readable records with nearwell-server --salvage-to";

// The directory, options and column families with which a database is opened.
struct DatabaseOptions {
  std::filesystem::path directory;
  rocksdb::DBOptions options;
  std::vector<rocksdb::ColumnFamilyDescriptor> column_families;  // Indexed by ColumnFamily.
  // Whether the database can be rebuilt, and therefore stays in use despite corruption.
  bool derived = false;

  static DatabaseOptions ForRecords(const std::filesystem::path& data_directory,
                                    size_t memory_bytes, StorageEnv storage_env);
  // Pages are stored in a separate database that has only the default column family.
  static DatabaseOptions ForPages(const std::filesystem::path& data_directory,
                                  StorageEnv storage_env);

  uint64_t GetTargetFileBytes(ColumnFamily column_family) const {
    return column_families[std::to_underlying(column_family)].options.target_file_size_base;
  }

  // Converts a RocksDB status to a Status with a user-facing message.
  Status ConvertStatus(const rocksdb::Status& status) const;
};

}  // namespace nearwell
