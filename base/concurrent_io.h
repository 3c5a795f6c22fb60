#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "base/status.h"

namespace nearwell {

// Calls task(0) ... task(count - 1) on up to `max_threads` threads, the caller's among them. It is
// for tasks that wait for the network, and takes no CPU permits. No task starts after a failure,
// and one of the failures is returned.
inline Status ForEachConcurrently(size_t count, size_t max_threads,
                                  absl::FunctionRef<Status(size_t)> task) {
  std::vector<Status> statuses(std::clamp<size_t>(count, 1, max_threads));
  std::atomic<size_t> next_index = 0;
  const auto run_tasks = [&](Status& status) {
    for (size_t index = next_index++; index < count; index = next_index++) {
      status = CatchExceptions([&] { return task(index); });
      if (!status.ok()) next_index = count;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (size_t i = 1; i < statuses.size(); ++i)
      threads.emplace_back(run_tasks, std::ref(statuses[i]));
    run_tasks(statuses.front());
  }
  for (const Status& status : statuses) RETURN_IF_ERROR(status);
  return OkStatus();
}

}  // namespace nearwell
