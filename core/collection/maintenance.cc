// Connects a Collection to the BuildScheduler: background builds, retries and write stalls.
#include <spdlog/spdlog.h>

#include "core/collection/collection.h"

namespace nearwell {
namespace {

using Clock = Indexer::Clock;

using StepOutcome = Indexer::StepOutcome;

// Collection ids are never 0, so this differs from every result of GetJobKey().
constexpr JobQueue::Key kSealLargestTailsKey = 0;

JobQueue::Key GetJobKey(CollectionId collection, BuildPriority priority) {
  return collection * kBuildPriorities.size() + std::to_underlying(priority);
}

constexpr std::chrono::seconds kDiskRetryDelay{1};
constexpr std::chrono::seconds kFailureRetryDelay{10};

void LogBuildFailure(std::string_view collection, const Status& status) {
  // A failing disk fails every collection's builds, so the rate limit is global.
  static std::atomic<Clock::time_point> next_log_time;
  if (Clock::now() < next_log_time.load()) return;
  next_log_time = Clock::now() + kFailureRetryDelay;
  spdlog::error("{}: indexing failed, and will be retried: {}", collection,
                GetStatusMessage(status));
}

}  // namespace

void Collection::MaybeScheduleBuilds() {
  if (state_.dropped()) return;
  BuildScheduler& scheduler = resources().scheduler;
  // A job that is already due goes to the back of its queue, so that collections alternate.
  const Clock::time_point earliest_time = std::max(retry_time_.load(), Clock::now());
  for (const BuildPriority priority : kBuildPriorities) {
    if (const std::optional<Clock::time_point> due_time = indexer_.GetDueTime(priority)) {
      scheduler.small_queue().Schedule(
          GetJobKey(id(), priority), std::max(*due_time, earliest_time),
          std::bind_front(&Collection::DispatchBuild, shared_from_this(), priority));
    }
  }
  if (resources().tails.total_bytes() >= resources().memory.tail_seal_bytes()) {
    scheduler.GetLargeQueue(BuildPriority::kSeal)
        .Schedule(kSealLargestTailsKey, earliest_time,
                  std::bind_front(&SealLargestTails, std::ref(resources())));
  }
}

void Collection::CancelBuilds() {
  for (const BuildPriority priority : kBuildPriorities) {
    resources().scheduler.small_queue().Cancel(GetJobKey(id(), priority));
    resources().scheduler.GetLargeQueue(priority).Cancel(GetJobKey(id(), priority));
  }
}

void Collection::DispatchBuild(BuildPriority priority, const TaskContext& context) {
  const BuildGoal goal = priority == BuildPriority::kSeal ? BuildGoal::kSeal : BuildGoal::kMerge;
  // A later write may have postponed the work, or another step may have done it.
  const auto is_due = [this, priority] {
    const std::optional<Clock::time_point> due_time = indexer_.GetDueTime(priority);
    return due_time && *due_time <= Clock::now() && !IsBackingOff();
  };
  const auto run_if_due = [self = shared_from_this(), is_due,
                           goal](const TaskContext& job_context) {
    is_due() ? self->RunStepAndReschedule(goal, job_context).IgnoreError()
             : self->MaybeScheduleBuilds();
  };
  if (!is_due()) return MaybeScheduleBuilds();
  BuildScheduler& scheduler = resources().scheduler;
  const std::optional<BuildStep> step = PlanStep(*state_.current(), goal, {}, resources().memory);
  if (!step || scheduler.IsSmallStep(step->memory_bytes)) return run_if_due(context);
  scheduler.GetLargeQueue(priority).Schedule(GetJobKey(id(), priority), Clock::now(), run_if_due);
}

StatusOr<StepOutcome> Collection::RunStepAndReschedule(BuildGoal goal, const TaskContext& context) {
  StatusOr<StepOutcome> outcome = indexer_.TryRunOneStep(goal, context);
  const Status& status = outcome.status();
  if (status.ok() && *outcome == StepOutcome::kBusy) return outcome;
  if (!status.ok() && !absl::IsCancelled(status) && !absl::IsNotFound(status)) {
    // Builds free the space of deleted items, so they resume soon after the disk does.
    const bool is_disk_failure =
        !store().failure().ok() || GetErrorDetails(status).reason == reason::kDiskFull;
    retry_time_ = Clock::now() + (is_disk_failure ? kDiskRetryDelay : kFailureRetryDelay);
    LogBuildFailure(state_.name(), status);
  }
  MaybeScheduleBuilds();
  return outcome;
}

void Collection::SealLargestTails(Resources& resources, const TaskContext& context) {
  for (const std::weak_ptr<Collection>& owner : resources.tails.ListLargest()) {
    if (resources.tails.total_bytes() < resources.memory.tail_seal_bytes()) return;
    if (!context.Check().ok()) return;
    const std::shared_ptr<Collection> collection = owner.lock();
    if (collection == nullptr) continue;
    collection->IsBackingOff()
        ? collection->MaybeScheduleBuilds()
        : collection->RunStepAndReschedule(BuildGoal::kFreeMemory, context).IgnoreError();
  }
}

Status Collection::StallForTailMemory(const TaskContext& context) {
  const TailRegistry& tails = resources().tails;
  size_t limit_bytes = resources().memory.tail_stall_bytes();
  // A collection with a small tail stalls later, so that another's import does not delay it.
  if (state_.tail().bytes() < limit_bytes / 64) limit_bytes += limit_bytes / 4;
  while (tails.total_bytes() >= limit_bytes) {
    RETURN_IF_ERROR(context.Check());
    std::vector<std::weak_ptr<Collection>> candidates = tails.ListLargest();
    candidates.push_back(weak_from_this());
    std::shared_ptr<Collection> busy_collection;
    bool sealed_tail = false;
    for (auto next = candidates.begin(); next != candidates.end() && !sealed_tail; ++next) {
      const std::shared_ptr<Collection> candidate = next->lock();
      // Another collection's failure is not this writer's.
      const bool is_own = candidate.get() == this;
      if (candidate == nullptr || (!is_own && candidate->IsBackingOff())) continue;
      const StatusOr<StepOutcome> outcome =
          candidate->RunStepAndReschedule(BuildGoal::kFreeMemory, context);
      if (is_own) RETURN_IF_ERROR(outcome.status());
      sealed_tail = outcome.value_or(StepOutcome::kNoWork) == StepOutcome::kCompleted;
      if (outcome.value_or(StepOutcome::kNoWork) == StepOutcome::kBusy) busy_collection = candidate;
    }
    if (sealed_tail) continue;
    // Only tails that cannot be sealed remain, and this writer's own is empty.
    if (busy_collection == nullptr) break;
    busy_collection->indexer_.WaitBrieflyForStep();
  }
  return OkStatus();
}

}  // namespace nearwell
