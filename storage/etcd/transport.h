#pragma once

#include <absl/functional/function_ref.h>
#include <grpcpp/client_context.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/status.h"
#include "etcdserverpb/rpc.grpc.pb.h"
#include "storage/etcd/channels.h"
#include "storage/etcd/etcd_client.h"
#include "storage/etcd/token_cache.h"

namespace nearwell::etcd {

namespace pb = etcdserverpb;

// One member of the cluster.
struct Endpoint : Channel {
  explicit Endpoint(const Channel& base) : Channel(base) {}

  pb::KV::Stub kv{channel};
  pb::Watch::Stub watch{channel};
  pb::Lease::Stub lease{channel};
  pb::Auth::Stub auth{channel};
  std::atomic<bool> has_failed = false;  // Whether its latest attempt failed transiently.
};

// Runs calls with authentication and failover. Calls use one endpoint until it fails. Thread-safe.
class Transport {
 public:
  // Makes one gRPC call, and returns its status as ConvertError() does.
  using Attempt = absl::FunctionRef<Status(Endpoint&, grpc::ClientContext&)>;

  Transport(Client::Settings settings, const std::vector<Channel>& channels);

  // Repeats `attempt` while it gives UNAVAILABLE, for `retry_timeout`.
  Status Call(Attempt attempt);
  // Like Call(), but tries each endpoint once at most.
  Status CallWithoutRetry(Attempt attempt);
  // Runs `attempt` once on the current endpoint, without a deadline. The stream is cancelled if any
  // call fails over to another endpoint, which detects a frozen member sooner than keepalive does.
  // It is also cancelled, with the result CANCELLED, if `stop` is requested.
  Status RunStream(const std::stop_token& stop, Attempt attempt);

  // Returns the deadline of an attempt that starts now.
  std::chrono::system_clock::time_point GetAttemptDeadline() const {
    return std::chrono::system_clock::now() + settings_.attempt_timeout;
  }

  void Cancel() { stop_.request_stop(); }
  uint64_t request_count() const { return request_count_; }

 private:
  Status CallEndpoints(Attempt attempt, bool should_retry);
  // Runs `attempt` with a token, and again with a new token if etcd rejects the first.
  Status RunAuthenticated(Endpoint& endpoint, Attempt attempt);
  // Returns an empty token if etcd has authentication disabled.
  StatusOr<std::string> Authenticate(Endpoint& endpoint);
  Status RunAttempt(Endpoint& endpoint, const std::string& token, Attempt attempt);
  // Makes the next endpoint current, if the one at `failed_index` still is.
  void FailOver(size_t failed_index);

  const Client::Settings settings_;
  std::deque<Endpoint> endpoints_;
  TokenCache tokens_;
  std::stop_source stop_;
  std::atomic<uint64_t> request_count_ = 0;

  Mutex mutex_;
  std::atomic<size_t> current_index_ = 0;  // Written only under `mutex_`.
  // Stopped and replaced when `current_index_` changes.
  std::stop_source failover_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::etcd
