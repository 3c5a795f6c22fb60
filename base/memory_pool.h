// The accounting of memory. MemoryBudget gives the size of each pool.
#pragma once

#include <cstddef>
#include <utility>

#include "base/status.h"

namespace nearwell {

// A source of MemoryReservations. Each pool has its own policy for when it is exhausted: it evicts,
// blocks or fails. Thread-safe.
class MemoryPool {
 public:
  virtual ~MemoryPool() = default;

  // Adds `added_bytes` to a reservation that already holds `held_bytes`.
  virtual Status Acquire(size_t held_bytes, size_t added_bytes) = 0;
  virtual void Release(size_t bytes) = 0;
};

// RAII reservation of bytes in a MemoryPool, which must outlive it. Not thread-safe.
class MemoryReservation {
 public:
  // Creates an empty reservation that cannot grow.
  MemoryReservation() = default;
  // Takes ownership of `acquired_bytes`, which `pool` has already counted.
  explicit MemoryReservation(MemoryPool& pool, size_t acquired_bytes = 0)
      : pool_(&pool), bytes_(acquired_bytes) {}
  MemoryReservation(MemoryReservation&& other) noexcept
      : pool_(other.pool_), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryReservation& operator=(MemoryReservation other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryReservation() { ShrinkTo(0); }

  size_t bytes() const { return bytes_; }

  // Grows the reservation to at least `bytes`. It is unchanged if the pool refuses.
  Status GrowTo(size_t bytes) {
    if (bytes <= bytes_) return OkStatus();
    RETURN_IF_ERROR(pool_->Acquire(bytes_, bytes - bytes_));
    bytes_ = bytes;
    return OkStatus();
  }

  void ShrinkTo(size_t bytes) {
    if (bytes < bytes_) pool_->Release(std::exchange(bytes_, bytes) - bytes);
  }

 private:
  MemoryPool* pool_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace nearwell
