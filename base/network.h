// Address handling that the server and the client share.
#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "base/status.h"

namespace nearwell {

// Resolves a name or a numeric address, which may be an IPv6 literal in brackets.
StatusOr<std::vector<sockaddr_storage>> ResolveHost(std::string host, uint16_t port = 0);

// Returns whether `host` resolves, and only to addresses that no other machine can reach.
bool IsLoopback(const std::string& host);

}  // namespace nearwell
