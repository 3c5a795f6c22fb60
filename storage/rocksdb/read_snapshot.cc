#include "storage/rocksdb/read_snapshot.h"

namespace nearwell {

ReadSnapshot::~ReadSnapshot() {
  const std::shared_lock handle_lock = database_.LockHandleShared();
  if (state_ != State::kOpen) return;
  Invalidate(*database_.handle_);
  const MutexLock lock(database_.mutex_);
  database_.snapshots_.erase(this);
}

void ReadSnapshot::Invalidate(const DatabaseHandle& handle) {
  iterators_.clear();
  if (options_.snapshot != nullptr) handle.db().ReleaseSnapshot(options_.snapshot);
  state_ = State::kInvalidated;
}

Status ReadSnapshot::Read(absl::FunctionRef<Status(const DatabaseHandle&)> read) {
  return database_.Read([&](const DatabaseHandle& handle) {
    if (state_ == State::kInvalidated) {
      return absl::UnavailableError("the store was reopened after a failure; try again");
    }
    if (std::exchange(state_, State::kOpen) == State::kUnused) {
      const MutexLock lock(database_.mutex_);
      database_.snapshots_.insert(this);
    }
    return read(handle);
  });
}

StatusOr<std::optional<std::string>> ReadSnapshot::Get(ColumnFamily column_family,
                                                       std::string_view key) {
  std::optional<std::string> value;
  RETURN_IF_ERROR(Read([&](const DatabaseHandle& handle) -> Status {
    if (options_.snapshot == nullptr) options_.snapshot = handle.db().GetSnapshot();
    ASSIGN_OR_RETURN(value, handle.Get(column_family, key, options_));
    return OkStatus();
  }));
  return value;
}

Status ReadSnapshot::Scan(ColumnFamily column_family, const std::string& begin, std::string end,
                          Visitor visit) {
  return ScanJoined({column_family}, begin, std::move(end),
                    [&](std::string_view key, std::string_view value,
                        std::string_view /*joined_value*/) { return visit(key, value); });
}

Status ReadSnapshot::ScanJoined(std::initializer_list<ColumnFamily> column_families,
                                const std::string& begin, std::string end, JoinedVisitor visit) {
  upper_bound_ = end_ = std::move(end);
  // The entries are copied, since the iterators may be destroyed while `visit` runs.
  std::string entries;
  std::vector<std::array<size_t, 3>> sizes;
  for (bool first = true, at_end = false; !at_end; first = false) {
    entries.clear();
    sizes.clear();
    const Status status = Read([&](const DatabaseHandle& handle) {
      constexpr size_t kBatchBytes = size_t{16} << 10;
      if (first) OpenIterators(handle, column_families, begin);
      rocksdb::Iterator& iterator = *iterators_.front();
      for (; iterator.Valid() && entries.size() < kBatchBytes; iterator.Next()) {
        const std::string_view key = iterator.key().ToStringView();
        const std::string_view value = iterator.value().ToStringView();
        ASSIGN_OR_RETURN(const std::string_view joined_value, SeekJoinedValue(key));
        entries.append(key).append(value).append(joined_value);
        sizes.push_back({key.size(), value.size(), joined_value.size()});
      }
      at_end = !iterator.Valid();
      return database_.options().ConvertStatus(iterator.status());
    });
    // The entries that precede an error are still visited.
    for (std::string_view rest = entries; const auto [key_size, value_size, joined_size] : sizes) {
      RETURN_IF_ERROR(visit(rest.substr(0, key_size), rest.substr(key_size, value_size),
                            rest.substr(key_size + value_size, joined_size)));
      rest.remove_prefix(key_size + value_size + joined_size);
    }
    RETURN_IF_ERROR(status);
  }
  return OkStatus();
}

StatusOr<std::string_view> ReadSnapshot::SeekJoinedValue(std::string_view key) {
  if (iterators_.size() == 1) return std::string_view();
  rocksdb::Iterator& joined = *iterators_.back();
  while (joined.Valid() && joined.key().ToStringView() < key) joined.Next();
  if (joined.Valid()) return joined.key() == key ? joined.value().ToStringView() : "";
  RETURN_IF_ERROR(database_.options().ConvertStatus(joined.status()));
  return std::string_view();
}

void ReadSnapshot::OpenIterators(const DatabaseHandle& handle,
                                 std::initializer_list<ColumnFamily> column_families,
                                 const std::string& begin) {
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &upper_bound_;
  options.auto_prefix_mode = true;
  options.fill_cache = false;
  // Before RocksDB 9.3, NewIterators() can give inconsistent views. Iterators that are created with
  // no write between them need no snapshot.
  rocksdb::SequenceNumber sequence = 0;
  do {
    sequence = handle.db().GetLatestSequenceNumber();
    iterators_.clear();
    for (const ColumnFamily column_family : column_families)
      iterators_.emplace_back(
          handle.db().NewIterator(options, handle.GetColumnFamily(column_family)));
  } while (iterators_.size() > 1 && handle.db().GetLatestSequenceNumber() != sequence);
  for (const std::unique_ptr<rocksdb::Iterator>& iterator : iterators_) iterator->Seek(begin);
}

}  // namespace nearwell
