#include "storage/rocksdb/database_handle.h"

#include <rocksdb/write_batch.h>

#include <algorithm>

namespace nearwell {
namespace {

using rocksdb::Slice;

class UndoBatchBuilder final : public rocksdb::WriteBatch::Handler {
 public:
  UndoBatchBuilder(const DatabaseHandle& handle, rocksdb::WriteBatch& undo)
      : handle_(handle), undo_(undo) {}

  rocksdb::Status PutCF(uint32_t id, const Slice& key, const Slice& /*value*/) override {
    return DeleteCF(id, key);
  }

  rocksdb::Status DeleteCF(uint32_t id, const Slice& key) override {
    rocksdb::ColumnFamilyHandle* const column_family =
        *std::ranges::find(handle_.column_families(), id, &rocksdb::ColumnFamilyHandle::GetID);
    std::string value;
    const rocksdb::Status found = handle_.db().Get({}, column_family, key, &value);
    if (found.IsNotFound()) return undo_.Delete(column_family, key);
    return found.ok() ? undo_.Put(column_family, key, value) : found;
  }

  // Merges are not reverted, since the stored commit count may exceed the acknowledged count.
  rocksdb::Status MergeCF(uint32_t /*id*/, const Slice& /*key*/, const Slice& /*value*/) override {
    return {};
  }

 private:
  const DatabaseHandle& handle_;
  rocksdb::WriteBatch& undo_;
};

}  // namespace

StatusOr<std::unique_ptr<DatabaseHandle>> DatabaseHandle::Open(
    const DatabaseOptions& database_options) {
  std::unique_ptr<DatabaseHandle> handle(new DatabaseHandle(database_options));
  rocksdb::DB* db = nullptr;
  RETURN_IF_ERROR(database_options.ConvertStatus(
      rocksdb::DB::Open(database_options.options, database_options.directory,
                        database_options.column_families, &handle->column_families_, &db)));
  handle->db_.reset(db);
  return handle;
}

StatusOr<std::unique_ptr<DatabaseHandle>> DatabaseHandle::OpenReadOnly(
    const DatabaseOptions& database_options) {
  std::unique_ptr<DatabaseHandle> handle(new DatabaseHandle(database_options));
  rocksdb::DBOptions options = database_options.options;
  options.create_if_missing = false;
  rocksdb::DB* db = nullptr;
  RETURN_IF_ERROR(database_options.ConvertStatus(rocksdb::DB::OpenForReadOnly(
      options, database_options.directory, database_options.column_families,
      &handle->column_families_, &db)));
  handle->db_.reset(db);
  return handle;
}

DatabaseHandle::~DatabaseHandle() {
  if (!db_) return;
  for (rocksdb::ColumnFamilyHandle* column_family : column_families_) {
    db_->DestroyColumnFamilyHandle(column_family).PermitUncheckedError();
  }
}

StatusOr<std::optional<std::string>> DatabaseHandle::Get(
    ColumnFamily column_family, std::string_view key, const rocksdb::ReadOptions& options) const {
  std::string value;
  const rocksdb::Status status = db_->Get(options, GetColumnFamily(column_family), key, &value);
  if (status.IsNotFound()) return std::nullopt;
  RETURN_IF_ERROR(options_.ConvertStatus(status));
  return value;
}

Status DatabaseHandle::MultiGet(ColumnFamily column_family, std::span<const std::string> keys,
                                absl::FunctionRef<Status(size_t, std::string_view)> visit) const {
  const std::vector<rocksdb::Slice> slices(std::from_range, keys);
  std::vector<rocksdb::PinnableSlice> values(keys.size());
  std::vector<rocksdb::Status> statuses(keys.size());
  db_->MultiGet({}, GetColumnFamily(column_family), keys.size(), slices.data(), values.data(),
                statuses.data(), /*sorted_input=*/true);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (statuses[i].IsNotFound()) continue;
    RETURN_IF_ERROR(options_.ConvertStatus(statuses[i]));
    RETURN_IF_ERROR(visit(i, values[i].ToStringView()));
  }
  return OkStatus();
}

Status DatabaseHandle::PrepareUndo(const rocksdb::WriteBatch& batch,
                                   rocksdb::WriteBatch& undo) const {
  UndoBatchBuilder undo_builder(*this, undo);
  return options_.ConvertStatus(batch.Iterate(&undo_builder));
}

StatusOr<int> ReadFormatVersion(const DatabaseHandle& records) {
  ASSIGN_OR_RETURN(const std::optional<std::string> found,
                   records.Get(ColumnFamily::kDefault, kFormatKey));
  if (!found) return 0;
  for (int version = 1; version <= kFormatVersion; ++version) {
    if (*found == std::to_string(version)) return version;
  }
  return Error(
      StatusCode::kFailedPrecondition,
      "the storage format is {}, but this server reads formats up to {}; use a newer server",
      Quote(*found), kFormatVersion);
}

}  // namespace nearwell
