#pragma once

#include "base/rpc/decode_status.h"
#include "base/status.h"

namespace nearwell::client {

// Returns whether a write that was sent, and failed with `status`, may take effect.
inline bool IsOutcomeUnknown(const Status& status) {
  return (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
          absl::IsCancelled(status)) &&
         !GetErrorDetails(status).retry_delay;
}

}  // namespace nearwell::client
