#include "core/runtime/task_memory_pool.h"

#include "base/arithmetic.h"

namespace nearwell {

Status TaskMemoryPool::Acquire(size_t held_bytes, size_t added_bytes) {
  if (const size_t bytes = held_bytes + added_bytes; bytes > limit_bytes_) {
    return Error(
        StatusCode::kResourceExhausted,
        "the call needs {} MiB or more; the limit is half of the server's --memory, {} MiB",
        DivideRoundingUp(bytes, 1 << 20), limit_bytes_ >> 20);
  }
  Status status =
      reserved_bytes_.fetch_add(added_bytes) + added_bytes <= limit_bytes_
          ? parent_.Acquire(held_bytes, added_bytes)
          : BusyError("other calls hold the memory for joins, clusterings, stemmings and updates");
  if (!status.ok()) reserved_bytes_ -= added_bytes;
  return status;
}

void TaskMemoryPool::Release(size_t bytes) {
  parent_.Release(bytes);
  reserved_bytes_ -= bytes;
}

}  // namespace nearwell
