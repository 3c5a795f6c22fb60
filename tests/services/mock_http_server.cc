#include "tests/services/mock_http_server.h"

#include <absl/strings/str_replace.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <deque>
#include <stdexcept>
#include <vector>

#include "base/mutex.h"
#include "tests/services/service_processes.h"

namespace nearwell {
namespace {

constexpr char kExpectHeader[] = "Expect: 100-continue\r\n";

// Returns a socket on which `operation`, which is bind() or connect(), has been called.
UniqueFd OpenLoopbackSocket(uint16_t port, int (*operation)(int, const sockaddr*, socklen_t)) {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (operation(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error(fmt::format("cannot open a socket for port {}", port));
  }
  return fd;
}

void SendBytes(int fd, std::string_view bytes) {
  send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// Appends to `bytes`. Returns false at the end of the stream.
bool ReceiveBytes(int fd, std::string& bytes) {
  std::array<char, 1 << 16> buffer;
  const ssize_t count = recv(fd, buffer.data(), buffer.size(), 0);
  if (count > 0) bytes.append(buffer.data(), count);
  return count > 0;
}

std::optional<MockRequest> ReceiveRequest(int fd) {
  std::string bytes;
  while (!bytes.contains("\r\n\r\n")) {
    if (!ReceiveBytes(fd, bytes)) return std::nullopt;
  }
  const size_t head_size = bytes.find("\r\n\r\n") + 2;
  MockRequest request{bytes.substr(0, head_size), bytes.substr(head_size + 2)};
  if (request.head.contains(kExpectHeader)) SendBytes(fd, "HTTP/1.1 100 Continue\r\n\r\n");
  constexpr std::string_view kLengthHeader = "Content-Length: ";
  const size_t position = request.head.find(kLengthHeader);
  if (position == std::string::npos) return request;
  const size_t body_size = std::stoul(request.head.substr(position + kLengthHeader.size()));
  while (request.body.size() < body_size) {
    if (!ReceiveBytes(fd, request.body)) return std::nullopt;
  }
  return request;
}

}  // namespace

MockHttpServer::MockHttpServer(Handler handler)
    : handler_(std::move(handler)),
      port_(FindFreePort()),
      listener_(OpenLoopbackSocket(port_, bind)) {
  listen(listener_.get(), SOMAXCONN);
  acceptor_ = std::jthread([this] { AcceptConnections(); });
}

MockHttpServer::~MockHttpServer() { shutdown(listener_.get(), SHUT_RDWR); }

void MockHttpServer::AcceptConnections() {
  Mutex handler_mutex;
  const auto serve_connection = [&](int fd) {
    while (const std::optional<MockRequest> request = ReceiveRequest(fd)) {
      const MutexLock lock(handler_mutex);
      const std::optional<std::string> response = handler_(*request);
      if (!response) break;
      SendBytes(fd, *response);
      if (response->contains("Connection: close\r\n")) break;
    }
    shutdown(fd, SHUT_RDWR);
  };
  std::deque<UniqueFd> connections;
  std::vector<std::jthread> threads;
  while (connections.emplace_back(accept(listener_.get(), nullptr, nullptr)).valid()) {
    ++connection_count_;
    threads.emplace_back(serve_connection, connections.back().get());
  }
  for (const UniqueFd& connection : connections) shutdown(connection.get(), SHUT_RDWR);
}

std::string FormatHttpResponse(int status, std::string_view body, std::string_view headers) {
  return fmt::format("HTTP/1.1 {} Mock\r\n{}Content-Length: {}\r\n\r\n{}", status, headers,
                     body.size(), body);
}

std::string ForwardRequest(const MockRequest& request, uint16_t port) {
  const UniqueFd fd = OpenLoopbackSocket(port, connect);
  SendBytes(fd.get(), absl::StrReplaceAll(request.head, {{kExpectHeader, ""}}) +
                          "Connection: close\r\n\r\n" + request.body);
  std::string response;
  while (ReceiveBytes(fd.get(), response)) {
  }
  return response;
}

}  // namespace nearwell
