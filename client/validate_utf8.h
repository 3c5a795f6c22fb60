#pragma once

#include <google/protobuf/message.h>

#include "base/status.h"

namespace nearwell::client {

// Returns INVALID_ARGUMENT if a string field of `request` is not valid UTF-8. gRPC would fail such
// a request without giving the cause.
Status ValidateUtf8(const google::protobuf::Message& request);

}  // namespace nearwell::client
