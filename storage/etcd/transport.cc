#include "storage/etcd/transport.h"

#include "base/backoff.h"
#include "storage/etcd/errors.h"

namespace nearwell::etcd {
namespace {

// Cancels the call of `context` when `stop` is requested, for the lifetime of the result.
auto CancelOnStop(const std::stop_token& stop, grpc::ClientContext& context) {
  return std::stop_callback(stop, [&context] { context.TryCancel(); });
}

Status AddEndpointContext(const Endpoint& endpoint, const Status& status) {
  return status.ok() ? status : AddContext("etcd at " + endpoint.address, status);
}

}  // namespace

Transport::Transport(Client::Settings settings, const std::vector<Channel>& channels)
    : settings_(std::move(settings)), endpoints_(channels.begin(), channels.end()) {}

Status Transport::Call(Attempt attempt) { return CallEndpoints(attempt, /*should_retry=*/true); }

Status Transport::CallWithoutRetry(Attempt attempt) {
  return CallEndpoints(attempt, /*should_retry=*/false);
}

Status Transport::CallEndpoints(Attempt attempt, bool should_retry) {
  const auto attempt_with_deadline = [&](Endpoint& endpoint, grpc::ClientContext& context) {
    context.set_deadline(GetAttemptDeadline());
    return attempt(endpoint, context);
  };
  RetryBackoff backoff(RetryBackoff::Clock::now() + settings_.retry_timeout);
  const size_t first_index = current_index_;
  for (size_t index = first_index;;) {
    Endpoint& endpoint = endpoints_[index];
    const Status status = RunAuthenticated(endpoint, attempt_with_deadline);
    if (!absl::IsUnavailable(status)) return AddEndpointContext(endpoint, status);
    FailOver(index);
    index = (index + 1) % endpoints_.size();
    // The backoff applies only after every endpoint has failed.
    const bool should_continue = index == first_index
                                     ? should_retry && backoff.Wait(stop_.get_token())
                                     : backoff.GetRemainingTime().count() > 0;
    if (!should_continue) return AddEndpointContext(endpoint, status);
  }
}

Status Transport::RunStream(const std::stop_token& stop, Attempt attempt) {
  MutexLock lock(mutex_);
  const size_t index = current_index_;
  const std::stop_token failover = failover_.get_token();
  lock.Unlock();
  const Status status =
      RunAuthenticated(endpoints_[index], [&](Endpoint& endpoint, grpc::ClientContext& context) {
        const auto cancel_on_failover = CancelOnStop(failover, context);
        const auto cancel_on_stop = CancelOnStop(stop, context);
        const Status result = attempt(endpoint, context);
        return stop.stop_requested() ? absl::CancelledError("the stream was stopped") : result;
      });
  if (absl::IsUnavailable(status) && !failover.stop_requested()) FailOver(index);
  return AddEndpointContext(endpoints_[index], status);
}

Status Transport::RunAuthenticated(Endpoint& endpoint, Attempt attempt) {
  if (settings_.user.empty()) {
    Status status = RunAttempt(endpoint, "", attempt);
    if (!absl::IsUnauthenticated(status)) return status;
    return Error(StatusCode::kPermissionDenied, "a user and a password are required: {}",
                 GetStatusMessage(status));
  }
  Status status;
  for (int token_count = 0; token_count < 2; ++token_count) {
    ASSIGN_OR_RETURN(const std::string token,
                     tokens_.GetToken([&] { return Authenticate(endpoint); }));
    status = RunAttempt(endpoint, token, attempt);
    // etcd 3.4 reports an expired token of a watch as a missing permission.
    if (!absl::IsUnauthenticated(status) && !absl::IsPermissionDenied(status)) return status;
    tokens_.Invalidate(token);
  }
  // A new token is rejected if users or roles have changed since it was issued.
  if (absl::IsUnauthenticated(status)) return absl::UnavailableError(status.message());
  return AddContext("user " + Quote(settings_.user), status);
}

StatusOr<std::string> Transport::Authenticate(Endpoint& endpoint) {
  pb::AuthenticateRequest request;
  request.set_name(settings_.user);
  request.set_password(settings_.password);
  pb::AuthenticateResponse response;
  const Status status = RunAttempt(endpoint, "", [&](Endpoint&, grpc::ClientContext& context) {
    context.set_deadline(GetAttemptDeadline());
    return ConvertError(endpoint.auth.Authenticate(&context, request, &response));
  });
  if (status.ok() || GetStatusMessage(status).contains("authentication is not enabled")) {
    return response.token();
  }
  return AddContext("user " + Quote(settings_.user), status);
}

Status Transport::RunAttempt(Endpoint& endpoint, const std::string& token, Attempt attempt) {
  if (!stop_.stop_requested()) {
    // gRPC completes a reconnection only while a thread polls, which a call that fails at once does
    // not do.
    constexpr std::chrono::milliseconds kReconnectTimeout{50};
    if (endpoint.has_failed) {
      endpoint.channel->WaitForConnected(std::chrono::system_clock::now() + kReconnectTimeout);
    }
    ++request_count_;
    grpc::ClientContext context;
    // A member without a leader then fails calls and streams instead of blocking them.
    context.AddMetadata("hasleader", "true");
    if (!token.empty()) context.AddMetadata("token", token);
    const auto cancel_on_shutdown = CancelOnStop(stop_.get_token(), context);
    const Status status = attempt(endpoint, context);
    endpoint.has_failed = absl::IsUnavailable(status);
    if (status.ok() || !stop_.stop_requested()) return status;
  }
  return absl::CancelledError("the client is shutting down");
}

void Transport::FailOver(size_t failed_index) {
  MutexLock lock(mutex_);
  if (endpoints_.size() == 1 || current_index_ != failed_index) return;
  current_index_ = (failed_index + 1) % endpoints_.size();
  std::stop_source previous = std::exchange(failover_, {});
  lock.Unlock();
  previous.request_stop();
}

}  // namespace nearwell::etcd
