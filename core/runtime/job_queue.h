#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <thread>

#include "base/mutex.h"
#include "core/runtime/task_context.h"

namespace nearwell {

// Runs jobs on one background thread, in order of due time. The thread sleeps until a job is due.
// Thread-safe.
class JobQueue {
 public:
  using Clock = std::chrono::steady_clock;
  using Key = uint64_t;
  // The job's context is cancelled by Stop().
  using Job = std::function<void(const TaskContext&)>;

  JobQueue() = default;
  ~JobQueue() { Stop(); }

  // Queues `job` for `due_time`. If a job with `key` is already queued, that one is kept instead,
  // with the earlier of the two times. A job that is running does not count as queued.
  void Schedule(Key key, Clock::time_point due_time, Job job);
  void Cancel(Key key);
  // Waits for the running job, and discards all others, including those scheduled later.
  void Stop();

 private:
  struct QueuedJob {
    Clock::time_point due_time;
    Job job;
  };

  // Removes and returns the job with `key`, or returns null. The caller destroys it outside the
  // lock.
  Job Extract(Key key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Blocks until a job is due. Returns null after Stop().
  Job WaitForJob();
  void RunJobs();

  Mutex mutex_;
  CondVar wakeup_;
  std::map<Key, QueuedJob> jobs_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<Clock::time_point, Key>> due_times_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> stopped_ = false;
  std::jthread thread_{&JobQueue::RunJobs, this};
};

}  // namespace nearwell
