#pragma once

#include "storage/rocksdb/database.h"

namespace nearwell {

// A point-in-time view of a database. A slow client may hold it indefinitely: reopening does not
// wait for it, but makes its reads fail. Not thread-safe.
class ReadSnapshot {
 public:
  using Visitor = absl::FunctionRef<Status(std::string_view key, std::string_view value)>;

  explicit ReadSnapshot(const Database& database) : database_(database) {}
  ~ReadSnapshot();
  ReadSnapshot(const ReadSnapshot&) = delete;
  ReadSnapshot& operator=(const ReadSnapshot&) = delete;

  StatusOr<std::optional<std::string>> Get(ColumnFamily column_family, std::string_view key);

  // Visits the keys in [begin, end) as of this call. Unlike Get(), it takes no RocksDB snapshot,
  // since releasing one triggers compactions.
  Status Scan(ColumnFamily column_family, const std::string& begin, std::string end, Visitor visit);

  // Like Scan() of the first of `column_families`. If there is a second, `joined_value` is the
  // value of the same key there, as of the same moment. It is empty if that has no such key.
  using JoinedVisitor = absl::FunctionRef<Status(std::string_view key, std::string_view value,
                                                 std::string_view joined_value)>;
  Status ScanJoined(std::initializer_list<ColumnFamily> column_families, const std::string& begin,
                    std::string end, JoinedVisitor visit);

 private:
  friend Database;

  Status Read(absl::FunctionRef<Status(const DatabaseHandle&)> read);
  void OpenIterators(const DatabaseHandle& handle,
                     std::initializer_list<ColumnFamily> column_families, const std::string& begin);
  // Advances the second iterator, if there is one, and returns its value of `key` or an empty one.
  StatusOr<std::string_view> SeekJoinedValue(std::string_view key);
  void Invalidate(const DatabaseHandle& handle);

  const Database& database_;
  rocksdb::ReadOptions options_;
  std::string end_;
  rocksdb::Slice upper_bound_;
  std::vector<std::unique_ptr<rocksdb::Iterator>> iterators_;
  enum class State : uint8_t { kUnused, kOpen, kInvalidated } state_ = State::kUnused;
};

}  // namespace nearwell
