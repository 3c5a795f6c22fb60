#pragma once

#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace nearwell {

// Accepts TCP connections within the DescriptorBudget, and closes the excess at once.
//
// gRPC's own listener has no such bound, and before version 1.57 it never accepts again after one
// failure such as EMFILE.
class Listener {
 public:
  // Takes ownership of a non-blocking socket. It is called on the listener's thread.
  using ConnectionHandler = std::function<void(UniqueFd connection)>;

  // Binds every address of `host`. A wildcard covers IPv4 and IPv6. A `port` of 0 selects a free
  // one.
  static StatusOr<std::unique_ptr<Listener>> Create(const std::string& host, uint16_t port);
  ~Listener();

  // Starts accepting. Until then, connections wait in the kernel's backlog.
  void Start(ConnectionHandler handler);

  uint16_t port() const { return port_; }

 private:
  Listener() = default;

  Status Bind(const std::string& host);
  void RunAcceptLoop(const std::stop_token& stop);
  void AcceptConnection(int socket);

  ConnectionHandler handler_;
  std::vector<UniqueFd> sockets_;
  uint16_t port_ = 0;
  std::chrono::steady_clock::time_point next_warning_time_;
  std::jthread thread_;
};

}  // namespace nearwell
