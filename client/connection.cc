#include "client/connection.h"

#include <thread>

#include "client/rpc_status.h"

namespace nearwell::client {
namespace {

constexpr std::chrono::milliseconds kInitialBackoff(50);
constexpr std::chrono::milliseconds kMaxBackoff(2000);

bool HasRetryDelay(const Status& status) { return GetErrorDetails(status).retry_delay.has_value(); }

Status MarkOutcomeUnknown(const Status& status, const std::string& address) {
  if (GetErrorDetails(status).reason == reason::kOutcomeUnknown) return status;
  return WithReason(
      reason::kOutcomeUnknown,
      AddContext(fmt::format("the outcome of the write to {} is unknown", address), status));
}

}  // namespace

struct Connection::RetryState {
  std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();
  std::chrono::milliseconds backoff = kInitialBackoff;
  bool may_retry = false;
};

Connection::Connection(std::vector<std::string> addresses,
                       std::shared_ptr<grpc::ChannelCredentials> credentials, std::string token,
                       std::chrono::milliseconds retry_timeout,
                       std::chrono::milliseconds call_timeout)
    : pool_(std::move(addresses), std::move(credentials), call_timeout),
      token_(std::move(token)),
      retry_timeout_(retry_timeout),
      call_timeout_(call_timeout) {}

Status Connection::Call(CallKind kind, absl::FunctionRef<Status(Attempt&)> run_attempt) {
  for (RetryState state;; state.backoff = std::min(2 * state.backoff, kMaxBackoff)) {
    Status status = RunRound(kind, run_attempt, state);
    if (!std::exchange(state.may_retry, false)) return status;
    state.backoff =
        std::max(state.backoff, GetErrorDetails(status).retry_delay.value_or(state.backoff));
    if (std::chrono::steady_clock::now() + state.backoff > state.start_time + retry_timeout_)
      return status;
    std::this_thread::sleep_for(state.backoff);
  }
}

Status Connection::RunRound(CallKind kind, absl::FunctionRef<Status(Attempt&)> run_attempt,
                            RetryState& state) {
  // A write that fails on a dead connection cannot be told from one whose reply was lost, so each
  // is preceded by a health check.
  const auto probe =
      kind == CallKind::kWrite ? EndpointPool::Probe::kAlways : EndpointPool::Probe::kIfStale;
  std::set<std::string> failed_addresses;
  Status round_status;
  while (true) {
    const auto endpoint = pool_.Select(probe, failed_addresses);
    if (!endpoint.ok()) {
      round_status.Update(endpoint.status());
      break;
    }
    Attempt attempt{**endpoint};
    if (!token_.empty()) attempt.context.AddMetadata("authorization", "Bearer " + token_);
    if (call_timeout_.count() > 0)
      attempt.context.set_deadline(std::chrono::system_clock::now() + call_timeout_);
    Status status = run_attempt(attempt);
    if (status.ok()) return status;

    // A server that is stopping cancels the calls that arrive, without a reason.
    const bool is_stopping = absl::IsCancelled(status) && GetErrorDetails(status).reason.empty();
    const bool is_unavailable = can_fail_over() && (absl::IsUnavailable(status) || is_stopping);
    if (is_unavailable) pool_.Discard(attempt.endpoint);
    if (can_fail_over() && kind == CallKind::kWrite && IsOutcomeUnknown(status))
      return MarkOutcomeUnknown(status, attempt.endpoint.address);
    if (!attempt.is_repeatable || !(is_unavailable || HasRetryDelay(status))) return status;
    if (attempt.has_progressed) {
      state = {};
      failed_addresses.clear();
      round_status = OkStatus();
    }
    // One server's retry delay holds even if the next server is down.
    if (HasRetryDelay(status) || !HasRetryDelay(round_status)) round_status = status;
    if (!is_unavailable) break;
    failed_addresses.insert(attempt.endpoint.address);
  }
  state.may_retry = HasRetryDelay(round_status);
  return round_status;
}

StatusOr<bool> Connection::CheckHealth(const std::string& service) {
  constexpr std::chrono::seconds kDefaultTimeout{10};
  ASSIGN_OR_RETURN(const auto endpoint, pool_.Select(EndpointPool::Probe::kAlways, {}));
  return endpoint->CheckHealth(service,
                               call_timeout_.count() > 0 ? call_timeout_ : kDefaultTimeout);
}

}  // namespace nearwell::client
