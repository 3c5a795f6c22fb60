#include "server/http/endpoint.h"

#include <spdlog/spdlog.h>

#include "server/http/transport.h"

namespace nearwell {

HttpEndpoint::~HttpEndpoint() {
  MutexLock lock(mutex_);
  is_stopping_ = true;
  while (EvictIdleConnection()) continue;
  const Clock::time_point deadline = Clock::now() + Transport::kShutdownGracePeriod;
  do {
    RemoveEndedConnections();
  } while (!connections_.empty() && connection_ended_.WaitUntil(lock, deadline));
  for (const Connection& connection : connections_) {
    if (connection.socket) connection.socket->Shutdown();
  }
  for (RemoveEndedConnections(); !connections_.empty(); RemoveEndedConnections())
    connection_ended_.Wait(lock);
}

void HttpEndpoint::AddConnection(UniqueFd socket, const Access& access) {
  const MutexLock lock(mutex_);
  RemoveEndedConnections();
  if (connections_.size() >= max_connections_ && !EvictIdleConnection()) return;
  try {
    std::list<Connection> added;
    Connection& connection =
        added.emplace_back(std::make_unique<HttpSocket>(std::move(socket), tls_.get()));
    connection.thread =
        std::jthread(&HttpEndpoint::RunConnection, this, std::ref(connection), std::cref(access));
    connections_.splice(connections_.end(), added);
  } catch (const std::exception& error) {
    spdlog::warn("cannot serve an HTTP connection: {}", error.what());
  }
}

void HttpEndpoint::RunConnection(Connection& connection, const Access& access) {
  try {
    ServeRequests(connection, access);
  } catch (const std::exception& error) {
    spdlog::error("an HTTP connection failed: {}", error.what());
  }
  const MutexLock lock(mutex_);
  connection.socket.reset();
  connection_ended_.NotifyAll();
}

void HttpEndpoint::ServeRequests(Connection& connection, const Access& access) {
  HttpExchange exchange(*connection.socket);
  do {
    const Status status = exchange.ReadRequestHead();
    if (absl::IsCancelled(status)) return;
    // Admission cancels a call whose client stalls. Any other exchange may be evicted.
    const auto prevent_eviction = [&] { SetIdleSince(connection, Clock::time_point::max()); };
    status.ok() ? handler_.Handle(exchange, access, prevent_eviction) : SendError(exchange, status);
    if (!SetIdleSince(connection, Clock::now())) return;
  } while (exchange.keep_alive());
  connection.socket->Drain();
}

bool HttpEndpoint::SetIdleSince(Connection& connection, Clock::time_point time) {
  const MutexLock lock(mutex_);
  connection.idle_since = time;
  return !is_stopping_;
}

bool HttpEndpoint::EvictIdleConnection() {
  const auto oldest = std::ranges::min_element(connections_, {}, &Connection::idle_since);
  if (oldest == connections_.end() || oldest->idle_since == Clock::time_point::max()) return false;
  oldest->idle_since = Clock::time_point::max();
  if (oldest->socket) oldest->socket->Shutdown();
  return true;
}

// A thread that has released its socket needs the mutex no more, so it can be joined here.
void HttpEndpoint::RemoveEndedConnections() {
  connections_.remove_if([](const Connection& connection) { return !connection.socket; });
}

}  // namespace nearwell
