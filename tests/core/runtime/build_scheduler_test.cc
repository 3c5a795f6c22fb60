#include "core/runtime/build_scheduler.h"

#include <future>
#include <latch>

#include "tests/support/testing.h"

namespace nearwell {
namespace {

using std::chrono::hours;
using std::chrono::milliseconds;

class BuildSchedulerTest : public testing::Test {
 protected:
  static constexpr MemoryBudget kMemory = {size_t{1} << 30};

  // Starts a step that takes the whole budget, and returns once it is waiting.
  std::future<void> StartWaitingStep(BuildPriority priority, const std::string& name) {
    const auto is_waiting = std::make_shared<std::atomic<bool>>(false);
    auto step = std::async(std::launch::async, [=, this] {
      TaskContext context;
      context.cancelled = [&] {
        *is_waiting = true;
        return false;
      };
      const auto admission =
          ValueOrThrow(scheduler_.AdmitStep(priority, kMemory.build_bytes(), context));
      admitted_steps_.push_back(name);
    });
    EXPECT_TRUE(WaitUntil([&] { return is_waiting->load(); }));
    return step;
  }

  BuildScheduler scheduler_{kMemory};
  // A step larger than the budget is admitted when it is alone.
  MemoryReservation running_step_ =
      ValueOrThrow(scheduler_.AdmitStep(BuildPriority::kMerge, kMemory.total_bytes, {}));
  std::vector<std::string> admitted_steps_;
};

TEST_F(BuildSchedulerTest, AdmitsSealsBeforeMergesAndThenInArrivalOrder) {
  std::array steps = {StartWaitingStep(BuildPriority::kMerge, "merge 1"),
                      StartWaitingStep(BuildPriority::kSeal, "seal 1"),
                      StartWaitingStep(BuildPriority::kMerge, "merge 2"),
                      StartWaitingStep(BuildPriority::kSeal, "seal 2")};
  running_step_ = {};
  for (std::future<void>& step : steps) step.get();
  EXPECT_THAT(admitted_steps_, testing::ElementsAre("seal 1", "seal 2", "merge 1", "merge 2"));
}

TEST_F(BuildSchedulerTest, AdmitsOnlySmallStepsBesideALargeOne) {
  TaskContext cancel_if_waiting;
  cancel_if_waiting.cancelled = [] { return true; };
  EXPECT_TRUE(scheduler_.AdmitStep(BuildPriority::kMerge, 1 << 20, cancel_if_waiting).ok());
  EXPECT_THAT(scheduler_.AdmitStep(BuildPriority::kSeal, 100 << 20, cancel_if_waiting),
              FailsWith(StatusCode::kCancelled, ""));
  running_step_ = {};
  EXPECT_TRUE(scheduler_.AdmitStep(BuildPriority::kMerge, 100 << 20, cancel_if_waiting).ok());
}

TEST(JobQueueTest, RunsEachKeyOnceAtItsEarliestDueTime) {
  std::vector<JobQueue::Key> completed_keys;
  std::latch all_scheduled(1);
  std::latch all_completed(1);
  JobQueue queue;
  const auto start = JobQueue::Clock::now();
  const auto schedule = [&](JobQueue::Key key, JobQueue::Clock::duration delay) {
    queue.Schedule(key, start + delay,
                   [&, key](const TaskContext& /*context*/) { completed_keys.push_back(key); });
  };
  queue.Schedule(0, start, [&](const TaskContext& /*context*/) { all_scheduled.wait(); });
  schedule(1, hours(1));
  schedule(2, milliseconds(1));
  schedule(3, milliseconds(2));
  schedule(4, hours(1));
  schedule(1, milliseconds(3));
  schedule(2, hours(1));
  queue.Cancel(3);
  queue.Schedule(5, start + milliseconds(4),
                 [&](const TaskContext& /*context*/) { all_completed.count_down(); });
  all_scheduled.count_down();
  all_completed.wait();
  EXPECT_THAT(completed_keys, testing::ElementsAre(2, 1));
}

}  // namespace
}  // namespace nearwell
