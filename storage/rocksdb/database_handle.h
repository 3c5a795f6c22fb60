#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "storage/rocksdb/column_families.h"

namespace nearwell {

// Owns an open RocksDB instance and its column family handles. Its DatabaseOptions must outlive it.
class DatabaseHandle {
 public:
  static StatusOr<std::unique_ptr<DatabaseHandle>> Open(const DatabaseOptions& database_options);
  // Opens the database without writing, so it succeeds on a full disk.
  static StatusOr<std::unique_ptr<DatabaseHandle>> OpenReadOnly(
      const DatabaseOptions& database_options);
  ~DatabaseHandle();

  const DatabaseOptions& options() const { return options_; }
  rocksdb::DB& db() const { return *db_; }
  rocksdb::ColumnFamilyHandle* GetColumnFamily(ColumnFamily column_family) const {
    return column_families_[std::to_underlying(column_family)];
  }
  const std::vector<rocksdb::ColumnFamilyHandle*>& column_families() const {
    return column_families_;
  }

  StatusOr<std::optional<std::string>> Get(ColumnFamily column_family, std::string_view key,
                                           const rocksdb::ReadOptions& options = {}) const;
  // Calls visit(i, value) for each of the ascending `keys` that exists. Neighbouring keys share
  // their index lookups.
  Status MultiGet(ColumnFamily column_family, std::span<const std::string> keys,
                  absl::FunctionRef<Status(size_t, std::string_view)> visit) const;

  // Appends to `undo` the writes that restore the current value of each key that `batch` puts or
  // deletes.
  Status PrepareUndo(const rocksdb::WriteBatch& batch, rocksdb::WriteBatch& undo) const;

 private:
  explicit DatabaseHandle(const DatabaseOptions& database_options) : options_(database_options) {}

  const DatabaseOptions& options_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> column_families_;
};

// Returns the format version of `records`, or 0 if they have none yet. Fails for an unknown one.
StatusOr<int> ReadFormatVersion(const DatabaseHandle& records);

}  // namespace nearwell
