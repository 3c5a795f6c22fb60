#pragma once

#include <grpcpp/support/status.h>

#include "base/status.h"
#include "google/rpc/status.pb.h"

namespace nearwell {

// These convert `status`, encoding its ErrorDetails as google.rpc.Status details.
google::rpc::Status ToRpcStatus(const Status& status);
grpc::Status ToGrpc(const Status& status);

}  // namespace nearwell
