#pragma once

#include <grpcpp/server_builder.h>

#include <atomic>
#include <list>
#include <thread>

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/backend.h"

namespace nearwell {

// Implements the standard health service. gRPC's built-in one is invisible to reflection, and its
// threads add a thread handoff to every other call. The status is SERVING if the backend serves
// writes.
//
// A client with health checking keeps a Watch call open for each connection, so one thread serves
// all of them.
class Health final
    : public grpc::health::v1::Health::WithAsyncMethod_Watch<grpc::health::v1::Health::Service> {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  // The service name whose status reports only whether searches are served.
  static constexpr std::string_view kReadServiceName = "reads";

  explicit Health(const Backend& backend);
  ~Health() override;

  // Call these in order: before the server is built, after it, before its shutdown, and after it.
  void Register(grpc::ServerBuilder& builder);
  void Start();
  void BeginShutdown() { stopping_ = true; }
  void FinishShutdown() { thread_ = {}; }

  grpc::Status Check(grpc::ServerContext* context, const Request* request,
                     Response* reply) override;

 private:
  struct Watcher;

  Response::ServingStatus GetStatus(const std::string& service, Backend::Health health) const;
  void RunWatchLoop(const std::stop_token& stop);
  void RequestWatcher();
  void UpdateWatchers();

  const Backend& backend_;
  std::atomic<bool> stopping_ = false;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::list<Watcher> watchers_;  // Used only by `thread_`. The last one awaits the next call.
  std::jthread thread_;
};

}  // namespace nearwell
