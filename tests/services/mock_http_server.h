#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "base/unique_fd.h"

namespace nearwell {

struct MockRequest {
  std::string head;  // The request line and the headers, each followed by CRLF.
  std::string body;
};

// An HTTP/1.1 server on loopback, for injecting faults.
class MockHttpServer {
 public:
  // Returns the bytes to respond with, or nothing to close the connection. An empty string leaves
  // the client waiting. Calls do not overlap.
  using Handler = std::function<std::optional<std::string>(const MockRequest&)>;

  explicit MockHttpServer(Handler handler);
  ~MockHttpServer();

  std::string endpoint() const { return "http://127.0.0.1:" + std::to_string(port_); }
  size_t connection_count() const { return connection_count_; }

 private:
  void AcceptConnections();

  const Handler handler_;
  const uint16_t port_;
  const UniqueFd listener_;
  std::atomic<size_t> connection_count_ = 0;
  std::jthread acceptor_;
};

// Each of `headers` ends with CRLF.
std::string FormatHttpResponse(int status, std::string_view body, std::string_view headers = "");

// Sends `request` to `port` on loopback, and returns the response.
std::string ForwardRequest(const MockRequest& request, uint16_t port);

}  // namespace nearwell
