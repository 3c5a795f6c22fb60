#include "storage/rocksdb/database.h"

#include <rocksdb/listener.h>
#include <spdlog/spdlog.h>

#include "storage/rocksdb/read_snapshot.h"

namespace nearwell {
namespace {

// Free space reserved for WAL files, manifests and the deletes that free space.
constexpr uint64_t kReservedBytes = uint64_t{4} << 20;

// The file exists from the detection of corruption until every checksum has been verified.
std::string GetMarkerPath(const DatabaseOptions& database_options) {
  return database_options.directory / "corrupted";
}

// Verifies every SST file if an earlier process found corruption. The files may since have been
// replaced, or the read error may have been transient.
Status RecheckCorruption(const DatabaseOptions& database_options) {
  rocksdb::Env& env = *database_options.options.env;
  if (!env.FileExists(GetMarkerPath(database_options)).ok()) return OkStatus();
  spdlog::warn("verifying checksums in {} because corruption was detected earlier",
               database_options.directory.string());
  ASSIGN_OR_RETURN(const std::unique_ptr<DatabaseHandle> handle,
                   DatabaseHandle::OpenReadOnly(database_options));
  RETURN_IF_ERROR(database_options.ConvertStatus(handle->db().VerifyChecksum()));
  env.DeleteFile(GetMarkerPath(database_options)).PermitUncheckedError();
  return OkStatus();
}

rocksdb::Status WriteSynced(const DatabaseHandle& handle, rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions options;
  options.sync = true;
  return handle.db().Write(options, &batch);
}

}  // namespace

class Database::Listener final : public rocksdb::EventListener {
 public:
  explicit Listener(Database& database) : database_(database) {}

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* status) override {
    // A compaction that fails with an I/O error has no effect, and RocksDB retries it.
    if (reason == rocksdb::BackgroundErrorReason::kCompaction && status->IsIOError()) {
      *status = {};
    } else {
      database_.RecordFailure(database_.options_.ConvertStatus(*status));
    }
  }

  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*status*/,
                            bool* auto_recovery) override {
    *auto_recovery = false;
  }

 private:
  Database& database_;
};

Database::Database(DatabaseOptions database_options) : options_(std::move(database_options)) {
  options_.options.listeners.push_back(std::make_shared<Listener>(*this));
  options_.options.max_bgerror_resume_count = 0;
}

StatusOr<std::unique_ptr<Database>> Database::Open(DatabaseOptions database_options) {
  std::unique_ptr<Database> database(new Database(std::move(database_options)));
  if (const Status status = RecheckCorruption(database->options_); absl::IsDataLoss(status)) {
    spdlog::error("{}", GetStatusMessage(status));
    database->RecordCorruption(status);
  }
  if (Status status = database->OpenHandle(); !status.ok()) {
    if (!database->handle_ || absl::IsDataLoss(status)) return status;
    database->RecordFailure(status);
  }
  database->recovery_thread_ = std::jthread(&Database::RunRecoveryLoop, database.get());
  return database;
}

Database::~Database() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  recovery_wakeup_.NotifyOne();
  recovery_thread_ = {};
  handle_.reset();  // Closes RocksDB while the members that the listener uses still exist.
}

std::shared_lock<std::shared_mutex> Database::LockHandleShared() const {
  const std::lock_guard reopen_lock(reopen_mutex_);
  return std::shared_lock(handle_mutex_);
}

Status Database::Read(absl::FunctionRef<Status(const DatabaseHandle&)> read) const {
  const std::shared_lock handle_lock = LockHandleShared();
  if (!handle_) {
    return Error(StatusCode::kUnavailable, "the store is unreadable until the disk recovers: {}",
                 GetStatusMessage(failure()));
  }
  Status status = read(*handle_);
  if (absl::IsDataLoss(status)) RecordCorruption(status);
  return status;
}

Status Database::Write(Operation write) {
  RETURN_IF_ERROR(failure());  // Keeps rejected writes from starving Reopen() of `write_mutex_`.
  const std::shared_lock write_lock(write_mutex_);
  return Read([&](const DatabaseHandle& handle) {
    RETURN_IF_ERROR(failure());
    return options_.ConvertStatus(write(handle));
  });
}

Status Database::Commit(rocksdb::WriteBatch& batch) {
  return Write([&](const DatabaseHandle& handle) {
    rocksdb::Status status = WriteSynced(handle, batch);
    if (status.ok()) return status;
    RecordFailure(options_.ConvertStatus(status));
    const MutexLock lock(mutex_);
    failed_batches_.push_back(batch);
    return status;
  });
}

Status Database::Flush() {
  return Write(
      [](const DatabaseHandle& handle) { return handle.db().Flush({}, handle.column_families()); });
}

Status Database::failure() const {
  const MutexLock lock(mutex_);
  return failure_;
}

Status Database::corruption() const {
  const MutexLock lock(mutex_);
  return corruption_;
}

void Database::RecordCorruption(const Status& status) const {
  const MutexLock lock(mutex_);
  if (!corruption_.ok()) return;
  corruption_ = status;
  if (options_.derived) return;
  // Without the marker, the corruption is unknown after a restart until it is read again.
  rocksdb::WriteStringToFile(options_.options.env, "", GetMarkerPath(options_),
                             /*should_sync=*/true)
      .PermitUncheckedError();
}

void Database::RecordFailure(const Status& cause) {
  if (absl::IsDataLoss(cause)) RecordCorruption(cause);
  const MutexLock lock(mutex_);
  ++failure_count_;
  if (!failure_.ok()) return;
  failure_ = AddContext("writes are refused", cause);
  spdlog::error("{}", GetStatusMessage(failure_));
  recovery_wakeup_.NotifyOne();
}

Status Database::CheckFreeSpace(uint64_t bytes) const {
  uint64_t memtable_bytes = 0;
  RETURN_IF_ERROR(Read([&](const DatabaseHandle& handle) {
    handle.db().GetAggregatedIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables,
                                         &memtable_bytes);
    return OkStatus();
  }));
  uint64_t free_bytes = 0;
  RETURN_IF_ERROR(
      options_.ConvertStatus(options_.options.env->GetFreeSpace(options_.directory, &free_bytes)));
  const uint64_t required_bytes = bytes + memtable_bytes + kReservedBytes;
  if (free_bytes >= required_bytes) return OkStatus();
  return WithReason(reason::kDiskFull, Error(StatusCode::kResourceExhausted,
                                             "the disk is full: {} MiB free, {} MiB required",
                                             free_bytes >> 20, (required_bytes >> 20) + 1));
}

void Database::RunRecoveryLoop() {
  constexpr std::chrono::milliseconds kInitialBackoff{20};
  constexpr std::chrono::milliseconds kMaxBackoff{1000};
  MutexLock lock(mutex_);
  for (auto backoff = kInitialBackoff;;) {
    while (!closing_ && failure_.ok()) recovery_wakeup_.Wait(lock);
    if (!closing_) recovery_wakeup_.WaitFor(lock, backoff);
    if (closing_) return;
    lock.Unlock();
    const Status status = Reopen();
    lock.Lock();
    if (status.ok()) spdlog::info("{} accepts writes again", options_.directory.string());

    backoff = status.ok() ? kInitialBackoff : std::min(2 * backoff, kMaxBackoff);
  }
}

// Tests whether the disk is writable. Reopening invalidates the reads in progress, so it is
// attempted only when it is likely to succeed.
Status Database::CheckDiskWritable() const {
  Status space_status = CheckFreeSpace(0);
  if (absl::IsResourceExhausted(space_status)) return space_status;
  rocksdb::Env& env = *options_.options.env;
  const std::string probe_path = options_.directory / "probe";
  const rocksdb::Status write_status =
      rocksdb::WriteStringToFile(&env, "probe", probe_path, /*should_sync=*/true);
  env.DeleteFile(probe_path).PermitUncheckedError();
  return options_.ConvertStatus(write_status);
}

Status Database::Reopen() {
  RETURN_IF_ERROR(CheckDiskWritable());
  // Drains writes before blocking readers, which would otherwise wait for a compaction to finish.
  {
    const std::scoped_lock drain_lock(write_mutex_);
  }
  const std::scoped_lock reopen_lock(reopen_mutex_);
  const std::scoped_lock handle_lock(handle_mutex_);
  // Batches fail only on a writable handle, and none of the failed batches has been applied to it.
  for (; !failed_batches_.empty(); failed_batches_.pop_back()) {
    RETURN_IF_ERROR(handle_->PrepareUndo(failed_batches_.back(), undo_));
    last_acknowledged_sequence_ = handle_->db().GetLatestSequenceNumber();
  }
  MutexLock lock(mutex_);
  for (ReadSnapshot* snapshot : std::exchange(snapshots_, {})) snapshot->Invalidate(*handle_);
  lock.Unlock();
  handle_.reset();

  lock.Lock();
  const uint64_t previous_failure_count = failure_count_;
  lock.Unlock();
  RETURN_IF_ERROR(OpenHandle());
  lock.Lock();
  if (failure_count_ != previous_failure_count)
    return absl::UnavailableError("the database failed again while reopening");
  failure_ = OkStatus();
  return OkStatus();
}

// Opens a writable handle and applies `undo_`. On failure, falls back to a read-only handle if
// possible and returns the error.
Status Database::OpenHandle() {
  // Automatic compactions would only hit the same corruption again.
  if (!corruption().ok() && !options_.derived) {
    for (auto& column_family : options_.column_families)
      column_family.options.disable_auto_compactions = true;
  }
  Status status = [&]() -> Status {
    ASSIGN_OR_RETURN(std::unique_ptr<DatabaseHandle> handle, DatabaseHandle::Open(options_));
    if (undo_.Count() > 0) RETURN_IF_ERROR(options_.ConvertStatus(WriteSynced(*handle, undo_)));
    undo_.Clear();
    handle_ = std::move(handle);
    return OkStatus();
  }();
  if (status.ok()) return status;
  StatusOr<std::unique_ptr<DatabaseHandle>> read_only_handle =
      DatabaseHandle::OpenReadOnly(options_);
  if (read_only_handle.ok() &&
      (undo_.Count() == 0 ||
       (*read_only_handle)->db().GetLatestSequenceNumber() == last_acknowledged_sequence_)) {
    handle_ = *std::move(read_only_handle);
  }
  return status;
}

}  // namespace nearwell
