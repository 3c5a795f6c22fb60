#include "server/grpc_service.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <optional>

#include "server/rpc_status.h"

namespace nearwell {
namespace grpc_transport {

using grpc::ByteBuffer;
using Stream = grpc::ServerReaderWriter<ByteBuffer, ByteBuffer>;

Status Serialize(const Call::Message& message, ByteBuffer& bytes) {
  bool owned = false;
  const grpc::Status status =
      grpc::SerializationTraits<Call::Message>::Serialize(message, &bytes, &owned);
  return status.ok() ? OkStatus() : absl::InternalError(status.error_message());
}

// The part of a Transport that unary and streaming calls share.
class ContextTransport : public Transport {
 public:
  explicit ContextTransport(grpc::ServerContext& context) : context_(context) {}

  std::string_view GetAuthorization() const override {
    const auto header = context_.client_metadata().find("authorization");
    if (header == context_.client_metadata().end()) return {};
    return {header->second.data(), header->second.size()};
  }
  std::string GetPeer() const override { return context_.peer(); }
  // The call to the other node ends when this one does.
  std::unique_ptr<grpc::ClientContext> CreateClientContext() const override {
    return grpc::ClientContext::FromServerContext(context_);
  }

  bool IsPastDeadline() const override {
    return context_.deadline() <= std::chrono::system_clock::now();
  }
  // This waits on the call's completion queue, which allows only six threads at once.
  bool IsCancelled() override { return context_.IsCancelled(); }
  void Cancel() override { context_.TryCancel(); }

 private:
  grpc::ServerContext& context_;
};

class UnaryTransport final : public ContextTransport {
 public:
  UnaryTransport(grpc::ServerContext& context, ByteBuffer& request)
      : ContextTransport(context), request_(request) {}

  StatusOr<bool> Read(Call& /*call*/, ByteBuffer& bytes) override {
    bytes.Swap(&request_);
    return bytes.Valid();
  }
  Status Write(const Call::Message& /*reply*/) override {
    return absl::InternalError("a unary call has no reply stream");
  }
  StatusOr<size_t> Finish(const Call::Message& reply) override {
    RETURN_IF_ERROR(Serialize(reply, reply_));
    return reply_.Length();
  }

  const ByteBuffer& reply() const { return reply_; }

 private:
  ByteBuffer& request_;
  ByteBuffer reply_;
};

class StreamTransport final : public ContextTransport {
 public:
  StreamTransport(grpc::ServerContext& context, Stream& stream)
      : ContextTransport(context), stream_(stream) {}

  StatusOr<bool> Read(Call& /*call*/, ByteBuffer& bytes) override { return stream_.Read(&bytes); }
  Status Write(const Call::Message& reply) override {
    ByteBuffer bytes;
    RETURN_IF_ERROR(Serialize(reply, bytes));
    return stream_.Write(bytes) ? OkStatus() : MakeClosedError();
  }
  StatusOr<size_t> Finish(const Call::Message& reply) override {
    RETURN_IF_ERROR(Write(reply));
    return 0;
  }

 private:
  Stream& stream_;
};

// gRPC keeps this object until the client has received the reply, so `call` stays admitted until
// then.
struct UnaryReply {
  std::optional<UnaryTransport> transport;
  std::optional<Call> call;
};

}  // namespace grpc_transport
}  // namespace nearwell

template <>
class grpc::SerializationTraits<nearwell::grpc_transport::UnaryReply> {
 public:
  static Status Serialize(const nearwell::grpc_transport::UnaryReply& reply, ByteBuffer* bytes,
                          bool* owned) {
    if (!reply.transport) return {INTERNAL, "the call has no reply"};
    return SerializationTraits<ByteBuffer>::Serialize(reply.transport->reply(), bytes, owned);
  }
};

namespace nearwell {

GrpcService::GrpcService(std::span<const Router::Routes> services, Router::Settings settings)
    : router_(services, settings) {
  for (const Router::Method& method : router_.methods()) AddRoute(method);
}

// Registers `method` as generated code does, but with unparsed ByteBuffers as its messages.
void GrpcService::AddRoute(const Router::Method& method) {
  using namespace grpc_transport;
  using namespace grpc::internal;
  const auto unary = [&method](Router* router, grpc::ServerContext* context,
                               const ByteBuffer* request, UnaryReply* reply) {
    // The cast is safe because this call owns `request`. Parsing frees the buffer early.
    Transport& transport = reply->transport.emplace(*context, const_cast<ByteBuffer&>(*request));
    return ToGrpc(router->ServeCall(method, method.access,
                                    reply->call.emplace(transport, router->admission())));
  };
  const auto streaming = [&method](Router* router, grpc::ServerContext* context, Stream* stream) {
    StreamTransport transport(*context, *stream);
    Call call(transport, router->admission());
    return ToGrpc(router->ServeCall(method, method.access, call));
  };
  const google::protobuf::MethodDescriptor& descriptor = method.descriptor;
  const char* const path =
      paths_
          .emplace_back(fmt::format("/{}/{}", descriptor.service()->full_name(), descriptor.name()))
          .c_str();
  AddMethod(descriptor.client_streaming() || descriptor.server_streaming()
                ? new RpcServiceMethod(
                      path, RpcMethod::BIDI_STREAMING,
                      new BidiStreamingHandler<Router, ByteBuffer, ByteBuffer>(streaming, &router_))
                : new RpcServiceMethod(
                      path, RpcMethod::NORMAL_RPC,
                      new RpcMethodHandler<Router, ByteBuffer, UnaryReply>(unary, &router_)));
}

}  // namespace nearwell
