#pragma once

#include <grpcpp/support/status.h>

#include "base/status.h"

namespace nearwell {

// Converts `status`, decoding its google.rpc.Status details into ErrorDetails. A failure in transit
// has no reason.
Status FromGrpc(const grpc::Status& status);

}  // namespace nearwell
