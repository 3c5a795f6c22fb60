#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <span>

#include "server/access.h"
#include "server/call.h"

namespace nearwell {

class Metrics;

// Dispatches every method of the service descriptors through one path, which checks the token,
// admits the call, and only then parses the request. No method and no transport can bypass these
// checks.
class Router {
 public:
  // `request` is null for a client-streaming method, and `reply` for a server-streaming method.
  using Handler = std::function<Status(Call&, const Call::Message* request, Call::Message* reply)>;
  // Handlers are keyed by request type, which is unique to each method.
  using Handlers = std::map<const google::protobuf::Descriptor*, Handler>;

  // One service, and who may call it.
  struct Routes {
    const google::protobuf::ServiceDescriptor& service;
    Handlers handlers;
    const Access& access;
    bool is_for_peers = false;
  };

  struct Settings {
    Admission& admission;
    Metrics* metrics;                               // May be null.
    std::chrono::milliseconds slow_call_threshold;  // 0 disables the slow call log.
  };

  struct Method {
    const google::protobuf::MethodDescriptor& descriptor;
    Handler handler;
    const Access& access;
    bool is_for_peers;
    const Call::Message& request_prototype;
    const Call::Message& reply_prototype;
  };

  Router(std::span<const Routes> services, Settings settings);

  const std::deque<Method>& methods() const { return methods_; }
  Admission& admission() const { return settings_.admission; }

  // Runs `call` to its end, if `access` allows it, and logs and counts it. `on_admission` runs once
  // it is admitted.
  Status ServeCall(
      const Method& method, const Access& access, Call& call,
      absl::FunctionRef<void()> on_admission = [] {}) const;

 private:
  static Status InvokeHandler(const Method& method, Call& call);

  Settings settings_;
  std::deque<Method> methods_;
};

}  // namespace nearwell
