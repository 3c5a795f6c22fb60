#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <functional>
#include <string_view>

#include "base/status.h"
#include "core/runtime/workers.h"

namespace nearwell {

// Provides a long-running task with its thread pool, progress callbacks and cancellation check. A
// default TaskContext runs on the calling thread, reports no progress and is never cancelled.
struct TaskContext {
  // A blocked task polls `cancelled` at this interval, since cancellation does not wake it.
  static constexpr std::chrono::milliseconds kCancellationPollInterval{100};

  Workers* workers = nullptr;
  // This callback may be called from any thread.
  std::function<bool()> cancelled;
  // This callback is called at the start of each stage, from one thread at a time.
  std::function<void(std::string_view stage)> on_stage;
  // This callback is called as a stage advances, from one thread at a time. `total` is 0 if it is
  // unknown.
  std::function<void(uint64_t done, uint64_t total)> on_progress;

  // Returns CANCELLED if the task has been cancelled.
  Status Check() const;

  Status BeginStage(std::string_view stage) const;
  void ReportProgress(uint64_t done, uint64_t total) const {
    if (on_progress) on_progress(done, total);
  }
  // Returns a copy without the progress callbacks, for a subtask whose progress is not meaningful.
  TaskContext WithoutProgress() const { return {workers, cancelled, {}, {}}; }

  // Splits [0, count) into slices of `grain_size` elements and calls task(begin, end) on them in
  // parallel. The slice boundaries do not depend on the thread count.
  Status ForEachSlice(size_t count, size_t grain_size,
                      absl::FunctionRef<void(size_t begin, size_t end)> task) const;
  // Behaves like ForEachSlice() for a `task` that can fail, and returns one of the failures.
  Status TryForEachSlice(size_t count, size_t grain_size,
                         absl::FunctionRef<Status(size_t begin, size_t end)> task) const;
};

}  // namespace nearwell
