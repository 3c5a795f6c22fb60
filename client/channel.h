#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include <memory>
#include <string>
#include <vector>

namespace nearwell::client {

// Splits a comma-separated list into its distinct gRPC targets, of which there is at least one. A
// list that starts with `ipv4:`, `ipv6:` or `unix:` is one target, as those may contain commas.
std::vector<std::string> SplitAddresses(const std::string& list);

// Returns whether every address of the gRPC target, such as `localhost:7450` or
// `dns:///localhost:7450`, is on this machine.
bool IsLocalTarget(const std::string& target);

// Creates a channel that detects an unresponsive server, and that uses no proxy for a local target.
// With `can_fail_over` it gives up on the server sooner, and shares no other channel's connection.
std::shared_ptr<grpc::Channel> CreateChannel(
    const std::string& target, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
    bool can_fail_over);

}  // namespace nearwell::client
