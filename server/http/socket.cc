#include "server/http/socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <new>

namespace nearwell {

HttpSocket::HttpSocket(UniqueFd socket, SSL_CTX* tls)
    : socket_(std::move(socket)), tls_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  fcntl(socket_.get(), F_SETFL, 0);  // This clears O_NONBLOCK.
  SetReceiveTimeout(kReceiveTimeout);
  if (tls == nullptr) return;
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());
}

void HttpSocket::SetReceiveTimeout(std::chrono::seconds timeout) {
  const timeval value = {.tv_sec = timeout.count(), .tv_usec = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &value, sizeof(value));
}

size_t HttpSocket::Receive(std::span<char> buffer) {
  if (size_t count = 0; tls_)
    return SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &count) == 1 ? count : 0;
  return std::max<ssize_t>(TEMP_FAILURE_RETRY(recv(socket_.get(), buffer.data(), buffer.size(), 0)),
                           0);
}

bool HttpSocket::Send(std::string_view bytes) {
  if (size_t count = 0; tls_)
    return SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &count) == 1;
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

void HttpSocket::Drain() {
  constexpr std::chrono::seconds kDrainTimeout{5};
  if (tls_) SSL_shutdown(tls_.get());
  shutdown(socket_.get(), SHUT_WR);
  SetReceiveTimeout(kDrainTimeout);
  const auto deadline = std::chrono::steady_clock::now() + kDrainTimeout;
  std::array<char, 16 << 10> buffer;
  while (recv(socket_.get(), buffer.data(), buffer.size(), 0) > 0 &&
         std::chrono::steady_clock::now() < deadline)
    continue;
}

bool HttpSocket::IsClosed() const {
  pollfd event = {socket_.get(), POLLRDHUP, 0};
  return poll(&event, 1, /*timeout=*/0) > 0;
}

void HttpSocket::Shutdown() const { shutdown(socket_.get(), SHUT_RDWR); }

std::string HttpSocket::GetPeer() const {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host;
  std::array<char, NI_MAXSERV> port;
  if (getpeername(socket_.get(), address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "http:closed";
  }
  return fmt::format("http:{}:{}", host.data(), port.data());
}

}  // namespace nearwell
