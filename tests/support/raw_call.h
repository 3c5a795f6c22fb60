#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include "client/rpc_status.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell {

inline const google::protobuf::ServiceDescriptor& GetServiceDescriptor() {
  return *v1::Item::descriptor()->file()->service(0);
}

// Sends `request` to `method` as one unvalidated message, drains the replies and returns the final
// status.
inline Status SendRawRequest(const std::shared_ptr<grpc::Channel>& channel,
                             const google::protobuf::MethodDescriptor& method,
                             const std::string& request, const std::string& authorization = "") {
  using grpc::ByteBuffer;
  grpc::ClientContext context;
  if (!authorization.empty()) context.AddMetadata("authorization", authorization);
  const std::string path = fmt::format("/{}/{}", GetServiceDescriptor().full_name(), method.name());
  const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>> stream(
      grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>::Create(
          channel.get(), {path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, &context));
  const grpc::Slice slice(request);
  stream->WriteLast(ByteBuffer(&slice, 1), {});
  for (ByteBuffer reply; stream->Read(&reply);) continue;
  return FromGrpc(stream->Finish());
}

}  // namespace nearwell
