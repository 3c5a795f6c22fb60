#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "storage/storage_env.h"

namespace nearwell {

// Wraps the real file system and injects faults. Syncs are recorded but not executed, which is fast
// and lets DropUnsynced() simulate a power loss. Thread-safe.
class FaultyDisk {
 public:
  enum class Fault : uint8_t {
    kFailedRead,
    kFailedWrite,  // Also fails file creation, link, rename and deletion.
    kFailedSync,
    kDiskFull,
    kPowerLoss,  // Fails every later operation.
  };

  explicit FaultyDisk(uint64_t seed = 0);
  ~FaultyDisk();

  StorageEnv storage_env() const;

  // Lets `after` operations affected by `fault` succeed, then fails the next `count`.
  void Arm(Fault fault, int after = 0, int count = INT32_MAX);
  bool fault_injected() const;
  void ClearFault();
  // Sets the reported free space to `bytes`, regardless of later writes.
  void SetFreeBytes(uint64_t bytes);

  // Calls `hook` on each free-space query, on the querying thread and with no lock held.
  void SetFreeSpaceHook(std::function<void()> hook);

  // Discards a random part of the unsynced data. No file may be open.
  void DropUnsynced();

 private:
  class FaultInjectionFileSystem;

  std::shared_ptr<FaultInjectionFileSystem> file_system_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace nearwell
