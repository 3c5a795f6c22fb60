#pragma once

#include <grpcpp/security/credentials.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "nearwell/v1/nearwell.grpc.pb.h"

namespace nearwell::client {

// A channel to one of a client's addresses.
struct Endpoint {
  // Returns whether the health service reports `service` as serving.
  StatusOr<bool> CheckHealth(const std::string& service, std::chrono::milliseconds timeout) const;

  std::string address;
  std::shared_ptr<grpc::Channel> channel;
  std::unique_ptr<v1::Nearwell::Stub> stub;
};

// Chooses the server for each call. It keeps to one until that fails or drains, and takes the
// addresses in a random order, which spreads clients over them. Thread-safe.
class EndpointPool {
 public:
  // Whether Select() may rely on a health check from the last second.
  enum class Probe : uint8_t { kIfStale, kAlways };

  // `call_timeout`, unless it is zero, also limits each health check.
  EndpointPool(std::vector<std::string> addresses,
               std::shared_ptr<grpc::ChannelCredentials> credentials,
               std::chrono::milliseconds call_timeout);

  bool can_fail_over() const { return addresses_.size() > 1; }

  // Returns an endpoint outside `excluded` that answers a health check, preferring one that is
  // serving, or else UNAVAILABLE. A pool of one address returns it without a check.
  StatusOr<std::shared_ptr<const Endpoint>> Select(Probe probe,
                                                   const std::set<std::string>& excluded);

  // Stops selecting the channel of `endpoint`, on which a call has failed.
  void Discard(const Endpoint& endpoint);

 private:
  std::shared_ptr<const Endpoint> CreateEndpoint(const std::string& address) const;
  std::shared_ptr<const Endpoint> SetCurrent(std::shared_ptr<const Endpoint> endpoint);

  std::vector<std::string> addresses_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  const std::chrono::milliseconds probe_timeout_;

  std::mutex mutex_;  // Guards the members below.
  std::shared_ptr<const Endpoint> current_;
  std::chrono::steady_clock::time_point probe_time_;
  size_t next_index_ = 0;  // The search for another endpoint starts at this address.
};

}  // namespace nearwell::client
