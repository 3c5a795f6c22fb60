#pragma once

#include <sys/types.h>

#include "base/status.h"

namespace nearwell {

// Returns the user that owns the peer of the TCP socket `connection`. Fails unless a process in
// this network namespace still has the peer socket open.
StatusOr<uid_t> GetPeerUser(int connection);

}  // namespace nearwell
