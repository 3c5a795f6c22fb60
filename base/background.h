#pragma once

// Runs long tasks at a lower scheduling priority than search threads. Otherwise a search thread
// that wakes on a busy CPU waits for several milliseconds.

#include <optional>
#include <thread>

namespace nearwell {

// Lowers the calling thread's priority. Only a privileged process could raise it again.
void LowerThreadPriority();

// Runs `work` on a new low-priority thread, joins the thread and returns the result.
template <typename Work>
auto RunInBackgroundThread(Work work) {
  std::optional<decltype(work())> result;
  std::thread([&] {
    LowerThreadPriority();
    result = work();
  }).join();
  return *std::move(result);  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace nearwell
