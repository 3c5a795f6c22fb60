#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <string>

#include "base/unique_fd.h"

struct ssl_ctx_st;
struct ssl_st;

namespace nearwell {

// A blocking connection, in plaintext or with TLS. One thread at a time may receive or send.
class HttpSocket {
 public:
  // How long Receive() waits for a byte, which is also how long an idle connection is kept.
  static constexpr std::chrono::seconds kReceiveTimeout{75};

  // `tls` is null for plaintext. The handshake is part of the first Receive().
  HttpSocket(UniqueFd socket, ssl_ctx_st* tls);

  // Returns the number of bytes received, or 0 if the connection has ended, failed or timed out.
  size_t Receive(std::span<char> buffer);
  // Returns whether all of `bytes` were sent. A stalled peer blocks it until Shutdown().
  bool Send(std::string_view bytes);
  // Ends the output, and discards input for a few seconds or until the peer closes. Closing a
  // socket with unread input would reset it, and the peer could lose the last response.
  void Drain();

  // These are thread-safe.
  bool IsClosed() const;
  void Shutdown() const;
  std::string GetPeer() const;

 private:
  void SetReceiveTimeout(std::chrono::seconds timeout);

  UniqueFd socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace nearwell
