#pragma once

#include <list>
#include <thread>

#include "base/mutex.h"
#include "server/http/handler.h"

namespace nearwell {

// Serves HTTP connections, each on its own thread, so that a call needs no handoff. The destructor
// cancels calls after a grace period. Thread-safe.
class HttpEndpoint {
 public:
  // `tls` is null for plaintext.
  HttpEndpoint(HttpHandler handler, std::shared_ptr<ssl_ctx_st> tls, size_t max_connections)
      : handler_(std::move(handler)), tls_(std::move(tls)), max_connections_(max_connections) {}
  ~HttpEndpoint();

  // Serves `socket` under `access`. At the limit, this first closes the connection that has been
  // longest without a call, so that idle or slow clients cannot keep others out.
  void AddConnection(UniqueFd socket, const Access& access);

 private:
  using Clock = std::chrono::steady_clock;

  // All but the use of `socket` by its own thread is guarded by `mutex_`.
  struct Connection {
    std::unique_ptr<HttpSocket> socket;  // Null once the thread is about to end.
    // Clock::time_point::max() during an admitted call, and once the connection has been evicted.
    Clock::time_point idle_since = Clock::now();
    std::jthread thread{};
  };

  void RunConnection(Connection& connection, const Access& access);
  void ServeRequests(Connection& connection, const Access& access);
  // Returns false if the endpoint is stopping.
  bool SetIdleSince(Connection& connection, Clock::time_point time);
  bool EvictIdleConnection() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveEndedConnections() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const HttpHandler handler_;
  const std::shared_ptr<ssl_ctx_st> tls_;
  const size_t max_connections_;
  Mutex mutex_;
  CondVar connection_ended_;
  std::list<Connection> connections_ ABSL_GUARDED_BY(mutex_);
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearwell
