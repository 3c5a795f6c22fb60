#pragma once

#include <optional>

#include "core/collection/build_step.h"

namespace nearwell {

// Seals, merges and repairs a collection's segments one step at a time, concurrently with writes
// and searches. Thread-safe.
class Indexer {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Indexer(CollectionState& state) : state_(state) {}

  // Runs steps until `goal` is met for the items written before the call.
  Status Run(BuildGoal goal, const TaskContext& context);

  enum class StepOutcome : uint8_t { kCompleted, kNoWork, kBusy };
  // Runs the first step towards `goal`, unless another step is running.
  StatusOr<StepOutcome> TryRunOneStep(BuildGoal goal, const TaskContext& context);
  // Blocks until no step is running, but for at most TaskContext::kCancellationPollInterval.
  void WaitBrieflyForStep();

  // Returns when background work of `priority` is due. Returns nullopt if there is none, or if a
  // step is running, whose caller must then ask again.
  std::optional<Clock::time_point> GetDueTime(BuildPriority priority);

 private:
  // Waits until it can set `step_running_`.
  Status BeginStep(const TaskContext& context);
  // Plans and runs a step, advances remaining.begin past it, and clears `step_running_`, which the
  // caller has set. Returns whether there was a step.
  StatusOr<bool> RunStep(BuildGoal goal, SequenceRange& remaining, TaskContext context);
  Status AdmitAndExecute(const BuildStep& step, BuildPriority priority, TaskContext& context);
  Status EnsureFreeSpace(const BuildStep& build);

  CollectionState& state_;
  Mutex mutex_;
  CondVar step_finished_;
  bool step_running_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Clock::time_point> seal_pending_since_ ABSL_GUARDED_BY(mutex_);
  std::pair<Sequence, size_t> last_early_reclaim_;  // Used only by the running step.
};

}  // namespace nearwell
