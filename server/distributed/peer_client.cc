#include "server/distributed/peer_client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>

#include "base/rpc/decode_status.h"

namespace nearwell::distributed {
namespace {

grpc::ChannelArguments MakeChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A frozen or partitioned node closes no connection, so only pings reveal it.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Despite its name, this is the timeout of a connection attempt.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // A restarted node may have the same name and another IP address.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  return arguments;
}

}  // namespace

PeerClient::Connection PeerClient::Connect(const std::string& address, const Call* call) {
  std::unique_ptr<grpc::ClientContext> context = call != nullptr
                                                     ? call->transport().CreateClientContext()
                                                     : std::make_unique<grpc::ClientContext>();
  context->AddMetadata("authorization", authorization_);
  const MutexLock lock(mutex_);
  auto peer = peers_.find(address);
  if (peer == peers_.end())
    peer = peers_
               .try_emplace(address, grpc::CreateCustomChannel("dns:///" + address, credentials_,
                                                               MakeChannelArguments()))
               .first;
  return {&peer->second, std::move(context)};
}

Status PeerClient::Invoke(const std::string& address, const Call* call,
                          const Call::Message& request, Call::Message& reply,
                          std::optional<std::chrono::milliseconds> timeout) {
  const google::protobuf::ServiceDescriptor& service =
      *wire::PingRequest::descriptor()->file()->service(0);
  int index = 0;
  while (service.method(index)->input_type() != request.GetDescriptor()) ++index;
  const std::string path =
      fmt::format("/{}/{}", service.full_name(), service.method(index)->name());
  const Connection connection = Connect(address, call);
  if (timeout) connection.context->set_deadline(std::chrono::system_clock::now() + *timeout);
  return FromGrpc(grpc::internal::BlockingUnaryCall(
      connection.peer->channel.get(), {path.c_str(), grpc::internal::RpcMethod::NORMAL_RPC},
      connection.context.get(), request, &reply));
}

bool IsPeerFailure(const Status& status) {
  return !status.ok() && (GetErrorDetails(status).reason.empty() || absl::IsCancelled(status) ||
                          absl::IsUnauthenticated(status));
}

}  // namespace nearwell::distributed
