#include "client/endpoint_pool.h"

#include <grpcpp/client_context.h>

#include <algorithm>
#include <random>

#include "client/channel.h"
#include "client/rpc_status.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace nearwell::client {
namespace {

constexpr std::chrono::milliseconds kMaxProbeTimeout(3000);
constexpr std::chrono::seconds kMaxProbeAge(1);

}  // namespace

StatusOr<bool> Endpoint::CheckHealth(const std::string& service,
                                     std::chrono::milliseconds timeout) const {
  namespace health = grpc::health::v1;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout);
  health::HealthCheckRequest request;
  request.set_service(service);
  health::HealthCheckResponse reply;
  RETURN_IF_ERROR(FromGrpc(health::Health::NewStub(channel)->Check(&context, request, &reply)));
  return reply.status() == health::HealthCheckResponse::SERVING;
}

EndpointPool::EndpointPool(std::vector<std::string> addresses,
                           std::shared_ptr<grpc::ChannelCredentials> credentials,
                           std::chrono::milliseconds call_timeout)
    : addresses_(std::move(addresses)),
      credentials_(std::move(credentials)),
      probe_timeout_(call_timeout.count() > 0 ? std::min(call_timeout, kMaxProbeTimeout)
                                              : kMaxProbeTimeout) {
  if (can_fail_over()) {
    std::ranges::shuffle(addresses_, std::random_device());
  } else {
    current_ = CreateEndpoint(addresses_.front());
  }
}

StatusOr<std::shared_ptr<const Endpoint>> EndpointPool::Select(
    Probe probe, const std::set<std::string>& excluded) {
  if (!can_fail_over()) return current_;
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Endpoint> current =
      current_ && !excluded.contains(current_->address) ? current_ : nullptr;
  if (current && probe == Probe::kIfStale &&
      std::chrono::steady_clock::now() - probe_time_ < kMaxProbeAge) {
    return current;
  }
  const size_t first_index = next_index_;
  lock.unlock();

  std::shared_ptr<const Endpoint> fallback;  // The first that responds.
  std::vector<std::string> errors;
  const auto check_serving = [&](const std::shared_ptr<const Endpoint>& endpoint) {
    const StatusOr<bool> is_serving = endpoint->CheckHealth("", probe_timeout_);
    if (absl::IsUnavailable(is_serving.status()) || absl::IsDeadlineExceeded(is_serving.status())) {
      errors.push_back(endpoint->address + ": " + std::string(is_serving.status().message()));
      Discard(*endpoint);
    } else if (!fallback) {
      fallback = endpoint;
    }
    return is_serving.value_or(false);
  };
  if (current && check_serving(current)) return SetCurrent(current);
  errors.clear();  // The loop tries its address again, last.
  for (size_t i = 0; i < addresses_.size(); ++i) {
    const std::string& address = addresses_[(first_index + i) % addresses_.size()];
    if (excluded.contains(address)) continue;
    // An old channel could be in reconnection backoff, and fail although its server is back.
    const std::shared_ptr<const Endpoint> candidate = CreateEndpoint(address);
    if (check_serving(candidate)) return SetCurrent(candidate);
  }
  if (fallback) return SetCurrent(fallback);
  return Error(StatusCode::kUnavailable, "the call was not sent, because no address responds ({})",
               fmt::join(errors, "; "));
}

void EndpointPool::Discard(const Endpoint& endpoint) {
  const std::lock_guard lock(mutex_);
  if (can_fail_over() && current_.get() == &endpoint) current_ = nullptr;
}

std::shared_ptr<const Endpoint> EndpointPool::CreateEndpoint(const std::string& address) const {
  const auto channel = CreateChannel(address, credentials_, can_fail_over());
  return std::make_shared<Endpoint>(address, channel, v1::Nearwell::NewStub(channel));
}

std::shared_ptr<const Endpoint> EndpointPool::SetCurrent(std::shared_ptr<const Endpoint> endpoint) {
  const std::lock_guard lock(mutex_);
  next_index_ = std::ranges::find(addresses_, endpoint->address) - addresses_.begin() + 1;
  probe_time_ = std::chrono::steady_clock::now();
  current_ = std::move(endpoint);
  return current_;
}

}  // namespace nearwell::client
