#include "server/endpoint.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include "base/limits.h"

namespace nearwell {
namespace {

void SetTransportLimits(const Admission::Limits& admission, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(limits::kRequestBytes);
  // gRPC inflates a compressed request in full before it checks the size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // The quota bounds resources used before admission: incoming bytes, and threads that reject
  // calls.
  grpc::ResourceQuota quota;
  quota.Resize(admission.bytes + 2 * limits::kRequestBytes);
  quota.SetMaxThreads(static_cast<int>(admission.max_threads()));
  builder.SetResourceQuota(quota);
  // By default gRPC keeps two idle threads, so a busy server starts one for nearly every call.
  constexpr int kMaxIdleThreads = 64;
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kMaxIdleThreads);
  // By default gRPC disconnects a client that pings more often than every five minutes.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 100);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
}

}  // namespace

Endpoint::Endpoint(std::span<const Router::Routes> services, Router::Settings settings,
                   const Backend& backend, std::shared_ptr<grpc::ServerCredentials> credentials)
    : service_(services, settings), health_(backend) {
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      std::move(credentials));
  SetTransportLimits(settings.admission.limits(), builder);
  builder.RegisterService(&service_);
  health_.Register(builder);
  server_ = builder.BuildAndStart();
  health_.Start();
}

Endpoint::~Endpoint() {
  health_.BeginShutdown();
  server_->Shutdown(std::chrono::system_clock::now() + Transport::kShutdownGracePeriod);
  health_.FinishShutdown();
}

void Endpoint::AddConnection(UniqueFd connection) {
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
  parameters.fd = connection.Release();
  acceptor_->HandleNewConnection(&parameters);
}

}  // namespace nearwell
