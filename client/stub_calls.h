// Calls the methods of the generated stub through a Connection.
#pragma once

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>

#include "client/connection.h"
#include "client/rpc_status.h"
#include "client/validate_utf8.h"

namespace nearwell::client {

using Stub = v1::Nearwell::Stub;

// Returns kRead if the API marks the method that takes `Request` as having no side effects.
template <typename Request>
CallKind GetCallKind() {
  static const CallKind kKind = [] {
    const google::protobuf::ServiceDescriptor& service = *Request::descriptor()->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const google::protobuf::MethodDescriptor& method = *service.method(i);
      if (method.input_type() == Request::descriptor() &&
          method.options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS)
        return CallKind::kRead;
    }
    return CallKind::kWrite;
  }();
  return kKind;
}

// Returns whether `reply` has more than progress and warnings, which are harmless to repeat.
inline bool HasResults(const google::protobuf::Message& reply) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reply.GetReflection()->ListFields(reply, &fields);
  return std::ranges::any_of(fields, [](const google::protobuf::FieldDescriptor* field) {
    return field->name() != "progress" && field->name() != "stage" && field->name() != "warnings";
  });
}

template <typename Request, typename Reply>
StatusOr<Reply> CallUnary(Connection& connection,
                          grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                       Reply*),
                          const Request& request) {
  RETURN_IF_ERROR(ValidateUtf8(request));
  Reply reply;
  RETURN_IF_ERROR(connection.Call(GetCallKind<Request>(), [&](Attempt& attempt) {
    return FromGrpc((*attempt.endpoint.stub.*method)(&attempt.context, request, &reply));
  }));
  return reply;
}

template <typename Request, typename Reply, typename Visit>
Status CallStreaming(Connection& connection,
                     std::unique_ptr<grpc::ClientReader<Reply>> (Stub::*method)(
                         grpc::ClientContext*, const Request&),
                     const Request& request, Visit visit) {
  RETURN_IF_ERROR(ValidateUtf8(request));
  return connection.Call(GetCallKind<Request>(), [&](Attempt& attempt) {
    const auto stream = (*attempt.endpoint.stub.*method)(&attempt.context, request);
    Status status = ReadReplies(attempt, *stream, [&](const Reply& reply) {
      attempt.is_repeatable =
          attempt.is_repeatable && connection.can_fail_over() && !HasResults(reply);
      return visit(reply);
    });
    status.Update(FromGrpc(stream->Finish()));
    return status;
  });
}

}  // namespace nearwell::client
