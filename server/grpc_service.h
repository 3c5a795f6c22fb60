#pragma once

#include <grpcpp/impl/service_type.h>

#include "server/router.h"

namespace nearwell {

// Serves the methods of a Router over gRPC.
class GrpcService final : public grpc::Service {
 public:
  GrpcService(std::span<const Router::Routes> services, Router::Settings settings);

 private:
  void AddRoute(const Router::Method& method);

  Router router_;
  std::deque<std::string> paths_;  // gRPC keeps pointers to these.
};

}  // namespace nearwell
