#include "core/collection/indexer.h"

#include <algorithm>

#include "core/collection/merge_policy.h"

namespace nearwell {
namespace {

// A step of up to this many item bytes runs on its own thread without CPU permits, as a write does,
// because it takes less time than a wait for one.
constexpr size_t kMaxInlineStepBytes = size_t{64} << 10;

// Returns whether sealing the tail would reclaim enough space to justify a build.
bool IsTailMostlyDeleted(const Snapshot& snapshot) {
  constexpr size_t kMinDeletedBytes = size_t{4} << 20;
  size_t live_bytes = 0;
  size_t deleted_bytes = 0;
  for (const SegmentView& view : snapshot.segments) {
    if (view.segment->sealed()) continue;
    live_bytes += EstimateLiveBytes(view);
    deleted_bytes += view.segment->item_bytes + view.update_bytes() - EstimateLiveBytes(view);
  }
  return deleted_bytes >= std::max(live_bytes, kMinDeletedBytes);
}

}  // namespace

Status Indexer::Run(BuildGoal goal, const TaskContext& context) {
  // Later writes are excluded, so that the loop terminates under continuous writes.
  SequenceRange remaining = {0, state_.current()->next_sequence};
  for (bool ran_step = true; ran_step;) {
    RETURN_IF_ERROR(BeginStep(context));
    ASSIGN_OR_RETURN(ran_step, RunStep(goal, remaining, context));
  }
  return OkStatus();
}

StatusOr<Indexer::StepOutcome> Indexer::TryRunOneStep(BuildGoal goal, const TaskContext& context) {
  if (const MutexLock lock(mutex_); std::exchange(step_running_, true)) return StepOutcome::kBusy;
  SequenceRange remaining;
  ASSIGN_OR_RETURN(const bool ran_step, RunStep(goal, remaining, context));
  return ran_step ? StepOutcome::kCompleted : StepOutcome::kNoWork;
}

void Indexer::WaitBrieflyForStep() {
  MutexLock lock(mutex_);
  if (step_running_) step_finished_.WaitFor(lock, TaskContext::kCancellationPollInterval);
}

Status Indexer::BeginStep(const TaskContext& context) {
  MutexLock lock(mutex_);
  while (std::exchange(step_running_, true)) {
    step_finished_.WaitFor(lock, TaskContext::kCancellationPollInterval);
    RETURN_IF_ERROR(context.Check());
  }
  return OkStatus();
}

StatusOr<bool> Indexer::RunStep(BuildGoal goal, SequenceRange& remaining, TaskContext context) {
  context.cancelled = [this, cancelled = std::move(context.cancelled)] {
    return state_.dropped() || (cancelled && cancelled());
  };
  std::optional<BuildStep> step;
  bool seals_tail = false;
  const auto plan_and_freeze = [&](CollectionState::Transaction& transaction) {
    CollectionVersion& next = transaction.next;
    step = PlanStep(next, goal, remaining, state_.resources.memory);
    if (!step) return OkStatus();
    remaining.begin = next.frozen_end = step->range.end;
    seals_tail = next.frozen_end > next.sealed_end;
    return OkStatus();
  };
  // An exception must not escape, or no further step would run.
  const Status status = CatchExceptions([&] {
    RETURN_IF_ERROR(state_.Update(plan_and_freeze));
    if (!step) return OkStatus();
    const bool is_seal = seals_tail && goal != BuildGoal::kOptimize;
    return AdmitAndExecute(*step, is_seal ? BuildPriority::kSeal : BuildPriority::kMerge, context);
  });
  if (!status.ok()) {
    const auto unfreeze = [](CollectionState::Transaction& transaction) {
      transaction.next.frozen_end = 0;
      return OkStatus();
    };
    state_.Update(unfreeze).IgnoreError();  // This fails only for a dropped collection.
  }
  {
    const MutexLock lock(mutex_);
    if (status.ok() && seals_tail) seal_pending_since_.reset();
    step_running_ = false;
    step_finished_.NotifyAll();
  }
  RETURN_IF_ERROR(state_.CheckNotDropped());
  RETURN_IF_ERROR(status);
  return step.has_value();
}

Status Indexer::AdmitAndExecute(const BuildStep& step, BuildPriority priority,
                                TaskContext& context) {
  Resources& resources = state_.resources;
  ASSIGN_OR_RETURN(const MemoryReservation admission,
                   resources.scheduler.AdmitStep(priority, step.memory_bytes, context));
  // This may run on another thread, where the caller cannot catch an exception.
  const auto execute = [&] {
    return CatchExceptions([&] {
      RETURN_IF_ERROR(EnsureFreeSpace(step));
      return ExecuteStep(state_, step, context);
    });
  };
  const bool runs_inline = step.item_bytes <= kMaxInlineStepBytes;
  context.workers = runs_inline ? nullptr : &resources.workers;
  return runs_inline ? execute() : resources.workers.MaybeRunAtLowPriority(execute);
}

std::optional<Indexer::Clock::time_point> Indexer::GetDueTime(BuildPriority priority) {
  const std::shared_ptr<const CollectionVersion> version = state_.current();
  const Snapshot& snapshot = version->snapshot;
  const MutexLock lock(mutex_);
  if (step_running_) return std::nullopt;
  if (priority == BuildPriority::kMerge) {
    const size_t max_segment_bytes = GetMaxSegmentBytes(snapshot, state_.resources.memory);
    if (!PickNextMerge(snapshot.segments, /*seal_end=*/0, max_segment_bytes)) return std::nullopt;
    return Clock::time_point();
  }
  const SealPolicy& policy = state_.resources.sealing;
  const bool needs_seal = version->next_sequence - version->sealed_end >= policy.min_item_count ||
                          IsTailMostlyDeleted(snapshot);
  if (!needs_seal) {
    seal_pending_since_.reset();
    return std::nullopt;
  }
  if (!seal_pending_since_) seal_pending_since_ = Clock::now();
  return std::min(version->last_write_time + policy.idle_timeout,
                  *seal_pending_since_ + policy.max_delay);
}

// Checks for free space before `build`, because filling the disk would also fail the writes of
// other collections.
Status Indexer::EnsureFreeSpace(const BuildStep& build) {
  Store& store = *state_.resources.store;
  RETURN_IF_ERROR(store.failure());
  if (build.live_bytes == 0) return OkStatus();
  Status status = store.CheckFreeSpace(build.live_bytes);
  // Deleted records can be reclaimed before the segment is replaced. That is tried once for each
  // state of the range, since maintenance repeats this every second.
  const std::pair attempt = {build.range.end, build.live_bytes};
  if (status.ok() || 4 * build.live_bytes > 3 * build.item_bytes ||
      std::exchange(last_early_reclaim_, attempt) == attempt) {
    return status;
  }
  store.RequestReclaim(state_.id, build.range);
  RETURN_IF_ERROR(store.ReclaimIfDue());
  return store.CheckFreeSpace(build.live_bytes);
}

}  // namespace nearwell
