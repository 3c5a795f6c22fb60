#pragma once

#include <grpcpp/server_builder.h>

#include <memory>

#include "base/unique_fd.h"
#include "server/grpc_service.h"
#include "server/health.h"

namespace nearwell {

// A gRPC server for the given services, health and reflection. It serves the connections passed to
// AddConnection() under one access policy. The destructor cancels calls after a grace period.
class Endpoint {
 public:
  Endpoint(std::span<const Router::Routes> services, Router::Settings settings,
           const Backend& backend, std::shared_ptr<grpc::ServerCredentials> credentials);
  ~Endpoint();

  void AddConnection(UniqueFd connection);

 private:
  GrpcService service_;
  Health health_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace nearwell
