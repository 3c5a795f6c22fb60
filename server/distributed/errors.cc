#include "server/distributed/errors.h"

#include "base/backoff.h"

namespace nearwell::distributed {

Status RetryConflicts(std::chrono::seconds timeout, absl::FunctionRef<bool()> is_cancelled,
                      absl::FunctionRef<Status()> attempt) {
  using namespace std::chrono_literals;
  RetryBackoff backoff(RetryBackoff::Clock::now() + timeout, /*first_delay=*/1ms,
                       /*delay_limit=*/100ms);
  while (true) {
    Status status = attempt();
    if (!IsConflict(status) || is_cancelled() || !backoff.Wait()) return status;
  }
}

}  // namespace nearwell::distributed
