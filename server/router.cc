#include "server/router.h"

#include <google/protobuf/arena.h>
#include <google/protobuf/descriptor.pb.h>
#include <spdlog/spdlog.h>

#include "server/metrics.h"

namespace nearwell {

Router::Router(std::span<const Routes> services, Settings settings) : settings_(settings) {
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  for (const Routes& routes : services) {
    for (int i = 0; i < routes.service.method_count(); ++i) {
      const google::protobuf::MethodDescriptor& method = *routes.service.method(i);
      methods_.push_back({method, routes.handlers.at(method.input_type()), routes.access,
                          routes.is_for_peers, *factory.GetPrototype(method.input_type()),
                          *factory.GetPrototype(method.output_type())});
    }
  }
}

Status Router::ServeCall(const Method& method, const Access& access, Call& call,
                         absl::FunctionRef<void()> on_admission) const {
  const Transport& transport = call.transport();
  const auto start = std::chrono::steady_clock::now();
  const bool is_write = method.descriptor.options().idempotency_level() !=
                        google::protobuf::MethodOptions::NO_SIDE_EFFECTS;
  call.is_from_peer = method.is_for_peers;
  const StatusOr<const CollectionScope*> scope =
      access.Check(transport.GetAuthorization(), is_write);
  Status status = scope.ok() ? call.Enter(**scope) : scope.status();
  if (status.ok()) {
    on_admission();
    status = InvokeHandler(method, call);
  }
  if (absl::IsCancelled(status) && transport.IsPastDeadline()) {
    status = absl::DeadlineExceededError("the deadline has passed");
  }

  // Only storage errors are logged with their messages, because other messages may quote a request.
  const std::string& name = method.descriptor.name();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (absl::IsInternal(status) || absl::IsDataLoss(status) || absl::IsUnavailable(status)) {
    spdlog::error("{} {}: {}", name, call.collection, GetStatusMessage(status));
  }
  if (settings_.slow_call_threshold.count() > 0 && elapsed >= settings_.slow_call_threshold) {
    spdlog::warn("slow call: method={} collection={} seconds={:.3f} code={} peer={}", name,
                 call.collection, elapsed.count(), absl::StatusCodeToString(status.code()),
                 transport.GetPeer());
  }
  if (settings_.metrics != nullptr)
    settings_.metrics->RecordCall(name, status.code(), elapsed.count());
  return status;
}

Status Router::InvokeHandler(const Method& method, Call& call) {
  MemoryReservation reservation;
  google::protobuf::Arena arena;
  Call::Message* const request =
      method.descriptor.client_streaming() ? nullptr : method.request_prototype.New(&arena);
  Call::Message* const reply =
      method.descriptor.server_streaming() ? nullptr : method.reply_prototype.New(&arena);
  if (request != nullptr) {
    ASSIGN_OR_RETURN(const bool has_request, call.Read(*request, reservation));
    if (!has_request) return InvalidArgument("the call has no request");
  }
  RETURN_IF_ERROR(method.handler(call, request, reply));
  return reply == nullptr ? OkStatus() : call.Finish(*reply);
}

}  // namespace nearwell
