#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "server/http/socket.h"

namespace nearwell {

// One HTTP/1.1 request and its response. Not thread-safe.
class HttpExchange {
 public:
  struct ResponseHead {
    unsigned status = 200;
    std::string_view content_type;
    std::vector<std::pair<std::string_view, std::string>> headers{};
  };

  // `socket` carries one exchange after another.
  explicit HttpExchange(HttpSocket& socket);
  ~HttpExchange();

  HttpSocket& socket() const { return socket_; }

  // Begins the next exchange. Returns CANCELLED if the connection has ended, and INVALID_ARGUMENT,
  // which can still be answered, for a malformed request.
  Status ReadRequestHead();
  std::string_view GetMethod() const;
  // Returns the request's target without its query.
  std::string_view GetPath() const;
  // Returns an empty string for a missing header.
  std::string_view GetHeader(std::string_view name) const;
  std::optional<uint64_t> GetContentLength() const;

  bool IsBodyComplete() const;
  // Appends at most `max_bytes` of the request's body to `out`. It waits only for the first of
  // them.
  Status ReadBody(size_t max_bytes, std::string& out);

  // A response is either one SendResponse(), or BeginStream(), any SendChunk() and EndStream().
  void SendResponse(const ResponseHead& head, std::string_view body);
  void BeginStream(const ResponseHead& head);
  // Returns false if the connection has failed. `bytes` must not be empty.
  bool SendChunk(std::string_view bytes);
  void EndStream();

  // Returns whether the connection can carry another exchange.
  bool keep_alive() const { return keep_alive_; }

 private:
  struct State;  // Keeps Beast out of this header.

  // Buffers `head` for the next send. A response without `body_bytes` is streamed.
  void BufferHead(const ResponseHead& head, std::optional<size_t> body_bytes);
  bool Flush();

  HttpSocket& socket_;
  std::unique_ptr<State> state_;
  std::string output_;
  bool keep_alive_ = false;
  bool is_chunked_ = false;
  bool awaits_continue_ = false;
};

}  // namespace nearwell
