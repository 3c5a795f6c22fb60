#pragma once

#include <array>
#include <set>
#include <utility>

#include "base/memory_pool.h"
#include "core/runtime/job_queue.h"
#include "core/runtime/memory_budget.h"

namespace nearwell {

// Sealing a tail frees memory, so it precedes a merge of sealed segments.
enum class BuildPriority : uint8_t { kSeal, kMerge };
inline constexpr std::array kBuildPriorities = {BuildPriority::kSeal, BuildPriority::kMerge};

// Decides when each step of a segment build runs. Thread-safe.
//
// A step runs on the thread of the call that requested it, or else as a background job. Either way
// it first waits for its memory, in order of priority and then of arrival. A collection requests
// one step at a time, so collections alternate. Small steps have a budget and a thread of their
// own, and never wait for a large one.
class BuildScheduler {
 public:
  explicit BuildScheduler(MemoryBudget memory)
      : small_steps_(memory.small_build_bytes()), large_steps_(memory.build_bytes()) {}

  // At least eight small steps fit at once, so a slow one seldom delays another.
  bool IsSmallStep(size_t bytes) const { return bytes <= small_steps_.limit_bytes() / 8; }
  JobQueue& small_queue() { return small_queue_; }
  JobQueue& GetLargeQueue(BuildPriority priority) {
    return large_queues_[std::to_underlying(priority)];
  }

  // Blocks until a step that needs `bytes` may run, or `context` is cancelled. The step runs while
  // the result exists. One that exceeds the budget runs alone.
  StatusOr<MemoryReservation> AdmitStep(BuildPriority priority, size_t bytes,
                                        const TaskContext& context);

  void Stop() {
    small_queue_.Stop();
    for (JobQueue& queue : large_queues_) queue.Stop();
  }

 private:
  class StepPool final : public MemoryPool {
   public:
    explicit StepPool(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

    size_t limit_bytes() const { return limit_bytes_; }
    Status AcquireInOrder(BuildPriority priority, size_t bytes, const TaskContext& context);
    Status Acquire(size_t held_bytes, size_t added_bytes) override;
    void Release(size_t bytes) override;

   private:
    const size_t limit_bytes_;
    Mutex mutex_;
    CondVar changed_;
    std::set<std::pair<BuildPriority, uint64_t>> waiting_tickets_ ABSL_GUARDED_BY(mutex_);
    uint64_t next_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
    size_t reserved_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  };

  StepPool small_steps_;
  StepPool large_steps_;
  std::array<JobQueue, kBuildPriorities.size()> large_queues_;
  JobQueue small_queue_;
};

}  // namespace nearwell
