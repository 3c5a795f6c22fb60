// Splits the bytes of a TCP connection into HTTP/1.1 messages (RFC 9112), without changing them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace nearwell::history {

class HttpConnection {
 public:
  // Takes a connected, blocking TCP socket.
  explicit HttpConnection(UniqueFd socket);

  int fd() const { return socket_.get(); }

  // These return nullopt if the connection ends before the message does, or if it is malformed.
  //
  // Answers `Expect: 100-continue` itself, since it needs the whole body.
  std::optional<std::string> ReadRequest();
  // Skips interim responses, and returns the final response to `request`.
  std::optional<std::string> ReadResponse(std::string_view request);

  // Returns false if the connection has ended.
  bool Write(std::string_view bytes);

 private:
  // These extend the current message, and return false or nullopt if the connection ends first.
  bool ConsumeBytes(size_t size);
  std::optional<std::string> ConsumeThrough(std::string_view delimiter);
  bool ConsumeBody(const std::string& head);
  bool ConsumeChunks();

  bool Receive();
  std::string TakeMessage();

  UniqueFd socket_;
  std::string buffer_;
  // The current message is this prefix of `buffer_`.
  size_t message_size_ = 0;
};

}  // namespace nearwell::history
