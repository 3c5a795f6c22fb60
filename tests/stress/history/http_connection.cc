#include "tests/stress/history/http_connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <charconv>

namespace nearwell::history {
namespace {

constexpr std::string_view kLineEnd = "\r\n";
constexpr std::string_view kHeadEnd = "\r\n\r\n";

// Returns the value of the header `name` in lower case, or an empty string. `name` is lower case.
std::string GetHeader(const std::string& head, const std::string& name) {
  const std::string text = absl::AsciiStrToLower(head);
  const std::string prefix = "\r\n" + name + ":";
  const size_t offset = text.find(prefix);
  if (offset == std::string::npos) return "";
  const size_t begin = offset + prefix.size();
  std::string value = text.substr(begin, text.find(kLineEnd, begin) - begin);
  absl::StripAsciiWhitespace(&value);
  return value;
}

}  // namespace

HttpConnection::HttpConnection(UniqueFd socket) : socket_(std::move(socket)) {
  const int enabled = 1;
  setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
}

std::optional<std::string> HttpConnection::ReadRequest() {
  const std::optional<std::string> head = ConsumeThrough(kHeadEnd);
  if (!head) return std::nullopt;
  if (GetHeader(*head, "expect") == "100-continue") Write("HTTP/1.1 100 Continue\r\n\r\n");
  return ConsumeBody(*head) ? std::optional(TakeMessage()) : std::nullopt;
}

std::optional<std::string> HttpConnection::ReadResponse(std::string_view request) {
  std::optional<std::string> head;
  while ((head = ConsumeThrough(kHeadEnd)) && head->starts_with("HTTP/1.1 1")) TakeMessage();
  if (!head) return std::nullopt;
  const bool has_body = !request.starts_with("HEAD ") && !head->starts_with("HTTP/1.1 204") &&
                        !head->starts_with("HTTP/1.1 304");
  return !has_body || ConsumeBody(*head) ? std::optional(TakeMessage()) : std::nullopt;
}

bool HttpConnection::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (size < 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

bool HttpConnection::ConsumeBytes(size_t size) {
  while (buffer_.size() - message_size_ < size) {
    if (!Receive()) return false;
  }
  message_size_ += size;
  return true;
}

std::optional<std::string> HttpConnection::ConsumeThrough(std::string_view delimiter) {
  size_t offset = 0;
  while ((offset = buffer_.find(delimiter, message_size_)) == std::string::npos) {
    if (!Receive()) return std::nullopt;
  }
  const size_t begin = std::exchange(message_size_, offset + delimiter.size());
  return buffer_.substr(begin, message_size_ - begin);
}

// A message with neither header has no body. S3 servers never delimit a body by closing.
bool HttpConnection::ConsumeBody(const std::string& head) {
  if (GetHeader(head, "transfer-encoding").ends_with("chunked")) return ConsumeChunks();
  const std::string length = GetHeader(head, "content-length");
  size_t size = 0;
  return length.empty() || (absl::SimpleAtoi(length, &size) && ConsumeBytes(size));
}

bool HttpConnection::ConsumeChunks() {
  std::optional<std::string> line;
  while ((line = ConsumeThrough(kLineEnd))) {
    size_t size = 0;
    if (std::from_chars(line->data(), line->data() + line->size(), size, 16).ec != std::errc()) {
      return false;
    }
    if (size == 0) break;
    if (!ConsumeBytes(size + kLineEnd.size())) return false;
  }
  // An empty line ends the trailers.
  while (line && *line != kLineEnd) line = ConsumeThrough(kLineEnd);
  return line.has_value();
}

bool HttpConnection::Receive() {
  std::array<char, 64 << 10> bytes;
  const ssize_t size = TEMP_FAILURE_RETRY(recv(fd(), bytes.data(), bytes.size(), 0));
  if (size > 0) buffer_.append(bytes.data(), size);
  return size > 0;
}

std::string HttpConnection::TakeMessage() {
  std::string message = std::exchange(buffer_, buffer_.substr(message_size_));
  message.resize(std::exchange(message_size_, 0));
  return message;
}

}  // namespace nearwell::history
