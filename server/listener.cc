#include "server/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include <cstring>
#include <set>

#include "base/network.h"
#include "base/system_limits.h"

namespace nearwell {
namespace {

void EnableOption(const UniqueFd& socket, int level, int option) {
  constexpr int kOn = 1;
  setsockopt(socket.get(), level, option, &kOn, sizeof(kOn));
}

in_port_t& GetPort(sockaddr_storage& address) {
  return address.ss_family == AF_INET ? reinterpret_cast<sockaddr_in&>(address).sin_port
                                      : reinterpret_cast<sockaddr_in6&>(address).sin6_port;
}

}  // namespace

StatusOr<std::unique_ptr<Listener>> Listener::Create(const std::string& host, uint16_t port) {
  std::unique_ptr<Listener> listener(new Listener);
  listener->port_ = port;
  if (host == "0.0.0.0" || host == "[::]") {
    RETURN_IF_ERROR(listener->Bind("0.0.0.0"));
    RETURN_IF_ERROR(listener->Bind("[::]"));
  } else {
    RETURN_IF_ERROR(listener->Bind(host));
  }
  if (listener->sockets_.empty())
    return absl::UnavailableError("the address is not local to this host");
  return listener;
}

void Listener::Start(ConnectionHandler handler) {
  handler_ = std::move(handler);
  thread_ = std::jthread(std::bind_front(&Listener::RunAcceptLoop, this));
}

Listener::~Listener() {
  thread_.request_stop();
  for (const UniqueFd& socket : sockets_) shutdown(socket.get(), SHUT_RDWR);  // This ends poll().
}

// Skips addresses that this host does not have, such as ::1 for localhost without IPv6.
Status Listener::Bind(const std::string& host) {
  ASSIGN_OR_RETURN(std::vector<sockaddr_storage> addresses, ResolveHost(host));
  // A hosts file may list an address twice.
  std::set<std::string> seen_addresses;
  for (sockaddr_storage& address : addresses) {
    if (!seen_addresses.emplace(reinterpret_cast<const char*>(&address), sizeof(address)).second)
      continue;
    UniqueFd socket(::socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket.valid() && errno == EAFNOSUPPORT) continue;
    EnableOption(socket, SOL_SOCKET, SO_REUSEADDR);
    EnableOption(socket, IPPROTO_TCP, TCP_NODELAY);  // Accepted sockets inherit it.
    if (address.ss_family == AF_INET6) EnableOption(socket, IPPROTO_IPV6, IPV6_V6ONLY);
    GetPort(address) = htons(port_);
    auto* const generic_address = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    if (bind(socket.get(), generic_address, size) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
        getsockname(socket.get(), generic_address, &size) != 0) {
      if (errno == EADDRNOTAVAIL) continue;
      return absl::UnavailableError(errno == EADDRINUSE ? "the port is in use"
                                                        : std::strerror(errno));
    }
    port_ = ntohs(GetPort(address));
    sockets_.push_back(std::move(socket));
  }
  return OkStatus();
}

void Listener::RunAcceptLoop(const std::stop_token& stop) {
  std::vector<pollfd> events;
  for (const UniqueFd& socket : sockets_) events.push_back({socket.get(), POLLIN, 0});
  while (!stop.stop_requested()) {
    if (poll(events.data(), events.size(), /*timeout=*/-1) < 0) continue;
    for (const pollfd& event : events) {
      if ((event.revents & POLLIN) != 0) AcceptConnection(event.fd);
    }
  }
}

// The kernel assigns the lowest free descriptor, so its number bounds the connections without
// counting those that gRPC has closed.
void Listener::AcceptConnection(int socket) {
  using std::chrono::steady_clock;
  UniqueFd connection(accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!connection.valid()) {
    // The connection stays in the backlog, so retrying at once would spin.
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return;
  }
  const DescriptorBudget budget = DescriptorBudget::FromCurrentLimit();
  if (connection.get() < budget.connection_ceiling()) return handler_(std::move(connection));
  if (steady_clock::now() < next_warning_time_) return;
  next_warning_time_ = steady_clock::now() + std::chrono::seconds(10);
  spdlog::warn("refusing connections: the limit of {} open files is reached; raise ulimit -n",
               budget.limit);
}

}  // namespace nearwell
