#pragma once

#include <grpcpp/support/status.h>

#include "base/status.h"

namespace nearwell::etcd {

// Converts the status of a call to etcd, which distinguishes many errors only by their messages.
//
//   UNAVAILABLE        A retry may succeed, perhaps on another endpoint.
//   UNAUTHENTICATED    The token is missing or has expired.
//   PERMISSION_DENIED  The password is wrong, or the user lacks a permission.
//   OUT_OF_RANGE       The revision has been compacted.
//
// Other codes are kept.
Status ConvertError(const grpc::Status& status);

}  // namespace nearwell::etcd
