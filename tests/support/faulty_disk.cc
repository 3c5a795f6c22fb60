#include "tests/support/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <random>

namespace nearwell {

namespace fs = std::filesystem;
using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

class FaultyDisk::FaultInjectionFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit FaultInjectionFileSystem(uint64_t seed)
      : FileSystemWrapper(FileSystem::Default()), random_(seed) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& name, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    return RunOrFail(OperationType::kAllocate, [&] {
      IOStatus status = target()->NewWritableFile(name, options, file, debug);
      if (status.ok()) *file = std::make_unique<WritableFile>(std::move(*file), *this, name);
      unsynced_[name] = {};
      return status;
    });
  }
  IOStatus ReopenWritableFile(const std::string& name, const FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    return RunOrFail(OperationType::kModify, [&] {
      IOStatus status = target()->ReopenWritableFile(name, options, file, debug);
      if (status.ok()) *file = std::make_unique<WritableFile>(std::move(*file), *this, name);
      return status;
    });
  }
  IOStatus NewRandomAccessFile(const std::string& name, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    IOStatus status = target()->NewRandomAccessFile(name, options, file, debug);
    if (status.ok()) *file = std::make_unique<RandomAccessFile>(std::move(*file), *this);
    return status;
  }
  IOStatus NewSequentialFile(const std::string& name, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    return RunOrFail(OperationType::kRead,
                     [&] { return target()->NewSequentialFile(name, options, file, debug); });
  }
  IOStatus NewDirectory(const std::string& name, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<Directory>(*this, name);
    return {};
  }
  IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& options,
                    IODebugContext* debug) override {
    return RunOrFail(OperationType::kAllocate, [&] {
      unsynced_[to] = {unsynced_[from].synced_bytes, false};
      return target()->LinkFile(from, to, options, debug);
    });
  }
  // Models a journaling file system, which persists the changes to a directory in order.
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return RunOrFail(OperationType::kModify, [&] {
      unsynced_.erase(to);
      if (const auto moved = unsynced_.extract(from)) unsynced_[to] = moved.mapped();
      MarkDirectorySynced(fs::path(to).parent_path());
      return target()->RenameFile(from, to, options, debug);
    });
  }
  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    return RunOrFail(OperationType::kModify, [&] {
      unsynced_.erase(name);
      return target()->DeleteFile(name, options, debug);
    });
  }
  IOStatus GetFreeSpace(const std::string& /*path*/, const IOOptions& /*options*/, uint64_t* bytes,
                        IODebugContext* /*debug*/) override {
    std::unique_lock lock(mutex_);
    *bytes =
        fault_ == Fault::kDiskFull && fault_injected_ && remaining_faults_ > 0 ? 0 : free_bytes_;
    const std::function<void()> hook = free_space_hook_;
    lock.unlock();
    if (hook) hook();
    return {};
  }

 private:
  friend FaultyDisk;

  enum class OperationType : uint8_t { kRead, kAllocate, kModify, kSync };

  struct SyncState {
    uint64_t synced_bytes = 0;
    bool entry_synced = false;  // Whether the directory was synced after the file's creation.
  };

  class WritableFile final : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    WritableFile(std::unique_ptr<FSWritableFile> file, FaultInjectionFileSystem& file_system,
                 std::string name)
        : FSWritableFileOwnerWrapper(std::move(file)),
          file_system_(file_system),
          name_(std::move(name)) {}

    IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
      IOStatus status = file_system_.RunOrFail(
          OperationType::kAllocate, [&] { return target()->Append(data, options, debug); });
      // Simulates a torn write: the first failed append stores half of `data`.
      if (!status.ok() && !std::exchange(torn_, true)) {
        target()->Append({data.data(), data.size() / 2}, options, debug).PermitUncheckedError();
      }
      return status;
    }
    IOStatus Append(const Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
      return Append(data, options, debug);
    }
    IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
      return file_system_.RunOrFail(OperationType::kSync, [&] {
        std::error_code error;
        const uint64_t size = fs::file_size(name_, error);
        if (!error) file_system_.unsynced_[name_].synced_bytes = size;
        return IOStatus();
      });
    }
    IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    FaultInjectionFileSystem& file_system_;
    std::string name_;
    bool torn_ = false;
  };

  class RandomAccessFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
   public:
    RandomAccessFile(std::unique_ptr<FSRandomAccessFile> file,
                     FaultInjectionFileSystem& file_system)
        : FSRandomAccessFileOwnerWrapper(std::move(file)), file_system_(file_system) {}

    IOStatus Read(uint64_t offset, size_t size, const IOOptions& options, Slice* result,
                  char* scratch, IODebugContext* debug) const override {
      return file_system_.RunOrFail(OperationType::kRead, [&] {
        return target()->Read(offset, size, options, result, scratch, debug);
      });
    }
    IOStatus MultiRead(rocksdb::FSReadRequest* requests, size_t count, const IOOptions& options,
                       IODebugContext* debug) override {
      return FSRandomAccessFile::MultiRead(requests, count, options, debug);  // NOLINT: by Read().
    }

   private:
    FaultInjectionFileSystem& file_system_;
  };

  class Directory final : public rocksdb::FSDirectory {
   public:
    Directory(FaultInjectionFileSystem& file_system, fs::path path)
        : file_system_(file_system), path_(std::move(path)) {}

    IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
      return file_system_.RunOrFail(OperationType::kSync, [&] {
        file_system_.MarkDirectorySynced(path_);
        return IOStatus();
      });
    }
    IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }

   private:
    FaultInjectionFileSystem& file_system_;
    fs::path path_;
  };

  bool Affects(OperationType type) const {
    switch (fault_) {
      case Fault::kFailedRead:
        return type == OperationType::kRead;
      case Fault::kFailedWrite:
        return type == OperationType::kAllocate || type == OperationType::kModify;
      case Fault::kFailedSync:
        return type == OperationType::kSync;
      case Fault::kDiskFull:
        return type == OperationType::kAllocate;
      case Fault::kPowerLoss:
        break;
    }
    return true;
  }

  // Runs `operation` under `mutex_`, or returns the injected error if a fault is due.
  IOStatus RunOrFail(OperationType type, const std::function<IOStatus()>& operation) {
    const std::lock_guard lock(mutex_);
    if (remaining_faults_ == 0 || !Affects(type) ||
        (!fault_injected_ && operations_until_fault_-- > 0))
      return operation();
    fault_injected_ = true;
    --remaining_faults_;
    if (fault_ != Fault::kDiskFull) return IOStatus::IOError("injected");
    IOStatus full = IOStatus::NoSpace("injected");
    full.SetRetryable(true);  // Matches RocksDB's default file system.
    return full;
  }

  void MarkDirectorySynced(const fs::path& directory) {
    for (auto& [path, sync_state] : unsynced_) {
      if (path.parent_path() == directory) sync_state.entry_synced = true;
    }
  }

  mutable std::mutex mutex_;
  std::mt19937_64 random_;
  Fault fault_ = Fault::kFailedRead;
  int operations_until_fault_ = 0;
  int remaining_faults_ = 0;
  bool fault_injected_ = false;
  std::function<void()> free_space_hook_;
  uint64_t free_bytes_ = uint64_t{1} << 40;
  std::map<fs::path, SyncState> unsynced_;  // Files written since the last power loss.
};

FaultyDisk::FaultyDisk(uint64_t seed)
    : file_system_(std::make_shared<FaultInjectionFileSystem>(seed)),
      env_(rocksdb::NewCompositeEnv(file_system_)) {}

FaultyDisk::~FaultyDisk() = default;

StorageEnv FaultyDisk::storage_env() const { return {env_.get()}; }

void FaultyDisk::Arm(Fault fault, int after, int count) {
  const std::lock_guard lock(file_system_->mutex_);
  file_system_->fault_ = fault;
  file_system_->operations_until_fault_ = after;
  file_system_->remaining_faults_ = count;
  file_system_->fault_injected_ = false;
}

bool FaultyDisk::fault_injected() const {
  const std::lock_guard lock(file_system_->mutex_);
  return file_system_->fault_injected_;
}

void FaultyDisk::ClearFault() { Arm(Fault::kFailedRead, 0, 0); }

void FaultyDisk::SetFreeBytes(uint64_t bytes) {
  const std::lock_guard lock(file_system_->mutex_);
  file_system_->free_bytes_ = bytes;
}

void FaultyDisk::SetFreeSpaceHook(std::function<void()> hook) {
  const std::lock_guard lock(file_system_->mutex_);
  file_system_->free_space_hook_ = std::move(hook);
}

void FaultyDisk::DropUnsynced() {
  const std::lock_guard lock(file_system_->mutex_);
  std::mt19937_64& random = file_system_->random_;
  for (const auto& [path, sync_state] : std::exchange(file_system_->unsynced_, {})) {
    if (!exists(path)) continue;
    const uint64_t unsynced = file_size(path) - std::min(file_size(path), sync_state.synced_bytes);
    if (!sync_state.entry_synced && random() % 2 == 0) {
      remove(path);
    } else if (unsynced > 0) {
      resize_file(path, sync_state.synced_bytes + (random() % 2 == 0 ? 0 : random() % unsynced));
    }
  }
}

}  // namespace nearwell
