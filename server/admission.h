#pragma once

#include <chrono>
#include <list>

#include "base/memory_pool.h"
#include "base/mutex.h"
#include "core/runtime/memory_budget.h"

namespace nearwell {

// Bounds the calls in flight and the memory that they hold. Thread-safe.
//
// A call that holds at most MemoryBudget::kSmallCallBytes never waits. Larger calls share a budget,
// which one call at a time may exceed, so that a result of any size can complete and no two calls
// deadlock. When a limit is reached, calls that are stalled on their clients are cancelled.
class Admission {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    size_t calls;
    size_t bytes;
    // How long a call may stall while others lack capacity. A wait for memory lasts 5/4 of this.
    std::chrono::milliseconds stall_timeout;

    // The bound on a transport's threads. Those beyond `calls` reject calls, or wait for one.
    size_t max_threads() const { return 2 * calls + 128; }
  };

  // A call, as the pool of its own memory reservations. Admission inspects and cancels it through
  // the virtual methods.
  class AdmittedCall : public MemoryPool {
   public:
    explicit AdmittedCall(Admission& admission) : admission_(admission) {}

    virtual bool cancelled() = 0;
    virtual void Cancel() = 0;
    // Returns whether the call has only been blocked on its client since `time`.
    virtual bool IsStalledSince(Clock::time_point time) const = 0;

    // These may block, and return BusyError() if memory stays unavailable. New work may use only
    // half of the budget, so that calls in progress can finish. `allocated_bytes` is the part of
    // `bytes` that is already allocated.
    StatusOr<MemoryReservation> ReserveForNewWork(size_t bytes, size_t allocated_bytes = 0);
    Status Acquire(size_t held_bytes, size_t added_bytes) final;
    void Release(size_t bytes) final;

   protected:
    Admission& admission() const { return admission_; }

   private:
    friend Admission;
    Admission& admission_;
    size_t bytes_ = 0;
    std::list<AdmittedCall*>::iterator list_position_;
  };

  explicit Admission(Limits limits) : limits_(limits) {}

  const Limits& limits() const { return limits_; }
  size_t calls() const;
  size_t bytes() const;

  Status Enter(AdmittedCall& call);
  void Leave(AdmittedCall& call);

 private:
  enum class Use : uint8_t { kNewWork, kResults };

  Status AcquireMemory(AdmittedCall& call, size_t added_bytes, Use use, size_t allocated_bytes);
  void ReleaseMemory(AdmittedCall& call, size_t released_bytes);

  bool TryAcquireMemory(AdmittedCall& call, size_t added_bytes, Use use)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  size_t GetCountedBytes(const AdmittedCall& call) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetCallBytes(AdmittedCall& call, size_t bytes, const AdmittedCall* over_budget_call)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CancelStalled(size_t min_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Limits limits_;
  mutable Mutex mutex_;
  CondVar memory_released_;
  std::list<AdmittedCall*> calls_ ABSL_GUARDED_BY(mutex_);
  const AdmittedCall* over_budget_call_ ABSL_GUARDED_BY(mutex_) =
      nullptr;  // Exempt from the budget. May be null.
  size_t counted_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t waiting_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearwell
