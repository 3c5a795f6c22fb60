// The errors by which a node tells what a failed call has done.
#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <string_view>

#include "base/status.h"

namespace nearwell::distributed {

inline constexpr std::chrono::milliseconds kRetryDelay{50};

// The call lost a race with a change of leader, head or manifest. It had no effect, and a node
// tries again before its client sees this.
inline Status MakeConflictError(std::string_view cause) {
  return SetErrorDetails(
      Error(StatusCode::kUnavailable, "{}; try again", cause),
      {.reason = std::string(reason::kClusterChanged), .retry_delay = kRetryDelay});
}

inline bool IsConflict(const Status& status) {
  return absl::IsUnavailable(status) && GetErrorDetails(status).reason == reason::kClusterChanged;
}

// Returns whether `status` may come from the node's own disk, network or credentials, so that
// another node could succeed.
inline bool IsNodeFailure(const Status& status) {
  return absl::IsUnavailable(status) || absl::IsDataLoss(status) ||
         absl::IsPermissionDenied(status) || absl::IsInternal(status);
}

inline Status MakeUnknownOutcomeError(const Status& cause) {
  return WithReason(reason::kOutcomeUnknown,
                    Error(StatusCode::kUnavailable, "the write may or may not take effect: {}",
                          GetStatusMessage(cause)));
}

// Tells the client of a write that `status` had no effect, unless its outcome is unknown.
inline Status MarkRetryable(const Status& status) {
  if (!absl::IsUnavailable(status)) return status;
  ErrorDetails details = GetErrorDetails(status);
  if (details.reason != reason::kOutcomeUnknown) details.retry_delay = kRetryDelay;
  return SetErrorDetails(status, details);
}

// Runs `attempt` until it has no conflict, `is_cancelled` returns true, or `timeout` has passed.
Status RetryConflicts(std::chrono::seconds timeout, absl::FunctionRef<bool()> is_cancelled,
                      absl::FunctionRef<Status()> attempt);

}  // namespace nearwell::distributed
