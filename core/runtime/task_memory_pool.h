#pragma once

#include <atomic>

#include "base/memory_pool.h"

namespace nearwell {

// The memory of calls that need it in proportion to a collection's size, such as clusterings. It
// takes up to `limit_bytes` from `parent`, and beyond that fails at once. Thread-safe.
class TaskMemoryPool final : public MemoryPool {
 public:
  TaskMemoryPool(MemoryPool& parent, size_t limit_bytes)
      : parent_(parent), limit_bytes_(limit_bytes) {}

  Status Acquire(size_t held_bytes, size_t added_bytes) override;
  void Release(size_t bytes) override;

 private:
  MemoryPool& parent_;
  const size_t limit_bytes_;
  std::atomic<size_t> reserved_bytes_ = 0;
};

}  // namespace nearwell
