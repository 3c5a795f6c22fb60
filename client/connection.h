#pragma once

#include <absl/functional/function_ref.h>
#include <google/protobuf/arena.h>
#include <grpcpp/client_context.h>

#include "client/endpoint_pool.h"

namespace nearwell::client {

enum class CallKind : uint8_t { kRead, kWrite };

// One attempt at a call, on one server.
struct Attempt {
  const Endpoint& endpoint;
  grpc::ClientContext context{};
  // The attempt clears this once another one would duplicate or lose data.
  bool is_repeatable = true;
  // The attempt sets this if the next one resumes further on, which resets the retry limits.
  bool has_progressed = false;
};

// Makes calls, and retries them where that is safe. Thread-safe.
class Connection {
 public:
  // A `call_timeout` of zero means none.
  Connection(std::vector<std::string> addresses,
             std::shared_ptr<grpc::ChannelCredentials> credentials, std::string token,
             std::chrono::milliseconds retry_timeout, std::chrono::milliseconds call_timeout);

  bool can_fail_over() const { return pool_.can_fail_over(); }

  // Runs `run_attempt` until it succeeds or may not be repeated. After UNAVAILABLE, a read or a
  // call that had no effect goes to each other address at once. If that fails too and some error
  // had a retry delay, the round is repeated with exponential backoff, up to `retry_timeout`.
  Status Call(CallKind kind, absl::FunctionRef<Status(Attempt&)> run_attempt);

  // Returns the health status of `service` on the server that would take a call.
  StatusOr<bool> CheckHealth(const std::string& service);

 private:
  struct RetryState;

  // Tries each address at most once. Sets `state.may_retry` if another round may follow.
  Status RunRound(CallKind kind, absl::FunctionRef<Status(Attempt&)> run_attempt,
                  RetryState& state);

  EndpointPool pool_;
  const std::string token_;
  const std::chrono::milliseconds retry_timeout_;
  const std::chrono::milliseconds call_timeout_;
};

// Visits replies until the stream ends. An error from `visit` cancels the call for good.
template <typename Reply, typename Visitor>
Status ReadReplies(Attempt& attempt, grpc::internal::ReaderInterface<Reply>& stream,
                   Visitor visit) {
  while (true) {
    google::protobuf::Arena arena;
    Reply& reply = *google::protobuf::Arena::CreateMessage<Reply>(&arena);
    if (!stream.Read(&reply)) return OkStatus();
    if (Status status = visit(reply); !status.ok()) {
      attempt.is_repeatable = false;
      attempt.context.TryCancel();
      return status;
    }
  }
}

}  // namespace nearwell::client
