#include "core/runtime/job_queue.h"

namespace nearwell {

void JobQueue::Schedule(Key key, Clock::time_point due_time, Job job) {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  const auto [entry, is_new] = jobs_.try_emplace(key);
  QueuedJob& queued = entry->second;
  if (is_new) {
    queued.job = std::move(job);
  } else if (due_time < queued.due_time) {
    due_times_.erase({queued.due_time, key});
  } else {
    return;
  }
  queued.due_time = due_time;
  due_times_.emplace(due_time, key);
  if (due_times_.begin()->second == key) wakeup_.NotifyOne();
}

void JobQueue::Cancel(Key key) {
  Job cancelled;
  const MutexLock lock(mutex_);
  cancelled = Extract(key);
}

void JobQueue::Stop() {
  std::map<Key, QueuedJob> discarded;
  {
    const MutexLock lock(mutex_);
    stopped_ = true;
    discarded.swap(jobs_);
    due_times_.clear();
  }
  wakeup_.NotifyOne();
  thread_ = {};
}

JobQueue::Job JobQueue::Extract(Key key) {
  const auto node = jobs_.extract(key);
  if (node.empty()) return nullptr;
  due_times_.erase({node.mapped().due_time, key});
  return std::move(node.mapped().job);
}

JobQueue::Job JobQueue::WaitForJob() {
  MutexLock lock(mutex_);
  while (!stopped_) {
    if (due_times_.empty()) {
      wakeup_.Wait(lock);
      continue;
    }
    const auto [due_time, key] = *due_times_.begin();
    if (due_time <= Clock::now()) return Extract(key);
    wakeup_.WaitUntil(lock, due_time);
  }
  return nullptr;
}

void JobQueue::RunJobs() {
  TaskContext context;
  context.cancelled = [this] { return stopped_.load(); };
  while (const Job job = WaitForJob()) job(context);
}

}  // namespace nearwell
