#include "server/server.h"

#include <absl/strings/numbers.h>
#include <spdlog/spdlog.h>

#include "base/network.h"
#include "base/system_limits.h"
#include "server/distributed/node.h"
#include "server/endpoint.h"
#include "server/http/endpoint.h"
#include "server/listener.h"
#include "server/local_backend.h"
#include "server/metrics.h"
#include "server/peer_user.h"
#include "server/service.h"

namespace nearwell {

namespace {

std::string GetHost(const std::string& address) { return address.substr(0, address.rfind(':')); }

// Returns the port of `address`, which is the value of `flag`.
StatusOr<uint16_t> ParsePort(std::string_view flag, const std::string& address) {
  const std::string host = GetHost(address);
  uint32_t port = 0;
  if (!host.empty() && host != address &&
      absl::SimpleAtoi(address.substr(host.size() + 1), &port) && port <= UINT16_MAX) {
    return static_cast<uint16_t>(port);
  }
  return InvalidArgument("{} is {}; expected HOST:PORT", flag, Quote(address));
}

// Checks that the server may serve its API at `address`, which is the value of `flag`.
Status CheckApiAddress(std::string_view flag, const std::string& address,
                       const Server::Settings& settings) {
  RETURN_IF_ERROR(ParsePort(flag, address).status());
  RETURN_IF_ERROR(Access::CheckExposure(settings.access, GetHost(address)));
  if (settings.tls.certificate.empty() && !IsLoopback(GetHost(address))) {
    spdlog::warn("without --tls-cert, tokens and data are sent in plaintext to {}", flag);
  }
  return OkStatus();
}

// Binds `address`, which has passed CheckApiAddress(), and sets its port to the one that was bound.
StatusOr<std::unique_ptr<Listener>> BindAddress(std::string& address) {
  const std::string host = GetHost(address);
  StatusOr<std::unique_ptr<Listener>> listener =
      Listener::Create(host, ParsePort("", address).value());
  if (!listener.ok()) return AddContext("cannot listen on " + address, listener.status());
  address = fmt::format("{}:{}", host, (*listener)->port());
  return listener;
}

StatusOr<std::unique_ptr<Backend>> OpenBackend(const Server::Settings& settings, Workers& workers) {
  if (const distributed::Settings& cluster = settings.cluster; cluster.is_enabled()) {
    const std::string host = GetHost(settings.listen);
    if (!cluster.advertise.empty()) {
      RETURN_IF_ERROR(ParsePort("--advertise", cluster.advertise).status());
    } else if (host == "0.0.0.0" || host == "[::]") {
      return InvalidArgument("--listen is {}, which other nodes cannot connect to; set --advertise",
                             settings.listen);
    }
    return distributed::Node::Open(cluster, settings.catalog, settings.tls, workers);
  }
  if (std::error_code error;
      exists(settings.catalog.directory / distributed::Node::kCacheDirectory, error)) {
    return Error(
        StatusCode::kFailedPrecondition,
        "{} is the cache of a node of a cluster; give --etcd and --object-store, or another --data",
        settings.catalog.directory.string());
  }
  StatusOr<std::unique_ptr<Catalog>> catalog = Catalog::Open(settings.catalog, workers);
  if (catalog.ok()) return std::make_unique<LocalBackend>(*std::move(catalog));
  return AddContext(
      fmt::format("cannot open the data directory {}", settings.catalog.directory.string()),
      catalog.status());
}

}  // namespace

Server::Server(const Settings& settings)
    : workers_(
          settings.threads,
          MemoryBudget{settings.catalog.memory_bytes}.search_scratch_bytes() / settings.threads),
      access_(settings.access),
      admission_({settings.max_calls, MemoryBudget{settings.catalog.memory_bytes}.call_bytes(),
                  settings.stall_timeout}),
      slow_call_threshold_(settings.slow_call_threshold),
      address_(settings.listen),
      http_address_(settings.http) {}

StatusOr<std::unique_ptr<Server>> Server::Start(const Settings& settings) {
  if (const int limit = DescriptorBudget::FromCurrentLimit().limit;
      limit < DescriptorBudget::kMinLimit) {
    return Error(StatusCode::kFailedPrecondition,
                 "ulimit -n is {}; the server requires at least {} open files", limit,
                 DescriptorBudget::kMinLimit);
  }
  RETURN_IF_ERROR(CheckApiAddress("--listen", settings.listen, settings));
  if (!settings.http.empty()) RETURN_IF_ERROR(CheckApiAddress("--http", settings.http, settings));
  if (!settings.metrics.empty()) RETURN_IF_ERROR(ParsePort("--metrics", settings.metrics).status());
  ASSIGN_OR_RETURN(auto credentials, MakeCredentials(settings.tls));

  std::unique_ptr<Server> server(new Server(settings));
  ASSIGN_OR_RETURN(server->backend_, OpenBackend(settings, server->workers_));
  server->service_ = std::make_unique<Service>(*server->backend_);
  ASSIGN_OR_RETURN(server->listener_, BindAddress(server->address_));
  RETURN_IF_ERROR(server->backend_->Start(server->address_));

  if (!settings.metrics.empty()) {
    ASSIGN_OR_RETURN(server->metrics_,
                     Metrics::Start(settings.metrics, {*server->backend_, server->admission_}));
    server->metrics_address_ =
        fmt::format("{}:{}", GetHost(settings.metrics), server->metrics_->port());
  }
  if (!settings.http.empty()) RETURN_IF_ERROR(server->StartHttp(settings));
  server->credentials_ = std::move(credentials);
  server->endpoint_ = server->StartEndpoint(server->access_);
  server->listener_->Start(std::bind_front(&Server::HandleConnection, server.get()));
  RETURN_IF_ERROR(server->backend_->Announce());
  return server;
}

Server::~Server() = default;

Router::Routes Server::CreateApiRoutes(const Access& access) const {
  return {*v1::Item::descriptor()->file()->service(0), service_->CreateHandlers(), access};
}

Router::Settings Server::GetRouterSettings() {
  return {admission_, metrics_.get(), slow_call_threshold_};
}

std::unique_ptr<Endpoint> Server::StartEndpoint(const Access& access) {
  const Router::Routes api = CreateApiRoutes(access);
  std::vector<Router::Routes> services = backend_->CreateExtraRoutes(api.handlers);
  services.push_back(api);
  return std::make_unique<Endpoint>(services, GetRouterSettings(), *backend_, credentials_);
}

Status Server::StartHttp(const Settings& settings) {
  ASSIGN_OR_RETURN(std::shared_ptr<ssl_ctx_st> tls, CreateTlsContext(settings.tls));
  ASSIGN_OR_RETURN(OriginPolicy policy,
                   OriginPolicy::Create(GetHost(settings.http), settings.http_hosts, tls));
  ASSIGN_OR_RETURN(http_listener_, BindAddress(http_address_));
  // Idle HTTP connections must leave descriptors for gRPC.
  const size_t max_connections =
      std::min<size_t>(admission_.limits().max_threads(),
                       DescriptorBudget::FromCurrentLimit().connection_ceiling() / 2);
  http_endpoint_ = std::make_unique<HttpEndpoint>(
      HttpHandler(Router(std::array{CreateApiRoutes(access_)}, GetRouterSettings()), *backend_,
                  std::move(policy)),
      std::move(tls), max_connections);
  http_listener_->Start([this](UniqueFd connection) {
    const Access& access = SelectAccess(connection);
    http_endpoint_->AddConnection(std::move(connection), access);
  });
  return OkStatus();
}

const Access& Server::SelectAccess(const UniqueFd& connection) const {
  if (!access_.is_owner_only()) return access_;
  const StatusOr<uid_t> user = GetPeerUser(connection.get());
  if (user.ok() && (*user == 0 || *user == geteuid())) return access_;
  if (absl::IsUnavailable(user.status())) {
    spdlog::warn("cannot identify a client's user; set a token or --no-auth: {}",
                 GetStatusMessage(user.status()));
  }
  return other_users_access_;
}

// A gRPC handler cannot tell which connection a call came on, since a port may be reused by another
// user. So the user is determined once, and selects the endpoint.
void Server::HandleConnection(UniqueFd connection) {
  if (&SelectAccess(connection) == &access_) return endpoint_->AddConnection(std::move(connection));
  // This endpoint starts lazily, because its polling thread would slow the calls on `endpoint_`.
  if (!other_users_endpoint_) other_users_endpoint_ = StartEndpoint(other_users_access_);
  other_users_endpoint_->AddConnection(std::move(connection));
}

Status Server::Stop() {
  backend_->Drain();
  listener_.reset();
  http_listener_.reset();
  http_endpoint_.reset();
  other_users_endpoint_.reset();
  endpoint_.reset();
  return backend_->Stop();
}

void Server::CloseIdleCursors() { service_->cursor_cache().CloseIdle(CursorCache::Clock::now()); }

}  // namespace nearwell
