#pragma once

#include <memory>
#include <string>

#include "base/system_limits.h"
#include "base/unique_fd.h"
#include "core/collection/catalog.h"
#include "server/access.h"
#include "server/admission.h"
#include "server/distributed/settings.h"
#include "server/router.h"
#include "server/tls.h"

namespace nearwell {

class Backend;
class Endpoint;
class HttpEndpoint;
class Listener;
class Metrics;
class Service;

// A running server. The destructor shuts it down cleanly.
class Server {
 public:
  struct Settings {
    Catalog::Settings catalog;
    // If this has a store, the directory of `catalog` is only a cache.
    distributed::Settings cluster{};
    std::string listen = "127.0.0.1:7450";  // Port 0 selects a free port.
    std::string http{};                     // HOST:PORT, or empty for none.
    std::string http_hosts{};  // Comma-separated names that a Host header may also have.
    size_t threads = GetCpuLimit();
    Access::Settings access{};
    TlsSettings tls{};
    std::string metrics{};  // HOST:PORT, or empty for none.
    size_t max_calls = 512;
    std::chrono::milliseconds stall_timeout{4000};  // See Admission::Limits.
    std::chrono::milliseconds slow_call_threshold{1000};
  };

  static StatusOr<std::unique_ptr<Server>> Start(const Settings& settings);
  ~Server();

  // These return HOST:PORT with the port that was actually bound.
  const std::string& address() const { return address_; }
  const std::string& http_address() const { return http_address_; }
  const std::string& metrics_address() const { return metrics_address_; }

  // Closes the cursors that have timed out. Call it about once a second.
  void CloseIdleCursors();

  // Drains the backend, ends all calls, and stops the backend. The destructor alone neither drains
  // nor flushes.
  Status Stop();

 private:
  explicit Server(const Settings& settings);

  Router::Routes CreateApiRoutes(const Access& access) const;
  Router::Settings GetRouterSettings();
  std::unique_ptr<Endpoint> StartEndpoint(const Access& access);
  Status StartHttp(const Settings& settings);
  // Returns the policy for the calls on `connection`.
  const Access& SelectAccess(const UniqueFd& connection) const;
  void HandleConnection(UniqueFd connection);

  Workers workers_;
  Access access_;
  Access other_users_access_ = Access::DenyAll();
  Admission admission_;
  std::chrono::milliseconds slow_call_threshold_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<Endpoint> endpoint_;
  std::unique_ptr<Endpoint> other_users_endpoint_;  // Refuses every call of the API.
  std::unique_ptr<HttpEndpoint> http_endpoint_;
  std::unique_ptr<Listener> listener_;
  std::unique_ptr<Listener> http_listener_;
  std::string address_;
  std::string http_address_;
  std::string metrics_address_;
};

}  // namespace nearwell
