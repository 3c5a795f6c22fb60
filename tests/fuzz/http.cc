// Sends generated calls to the HTTP port of a real server, with mutations of the JSON and of the
// framing. No input may cause a server error.
#include <sys/socket.h>

#include "base/network.h"
#include "base/rpc/json_writer.h"
#include "tests/fuzz/support/message_generator.h"
#include "tests/fuzz/support/mutation.h"

namespace nearwell {
namespace {

std::string FormatHttpRequest(FuzzedDataProvider& input) {
  const auto [method, request] = GenerateCall(input);
  const std::string body = MaybeMutateBytes(input, ToJson(*request));
  return fmt::format(
      "POST /v1/{} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
      "Connection: close\r\n{}",
      method.name(),
      input.ConsumeBool() ? fmt::format("Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                                        body.size(), body)
                          : fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body));
}

// Returns all that `server` answers to `request`. With `ends_input`, the server does not wait for
// the rest of an incomplete request, and may cancel the call.
std::string SendHttpRequest(const Server& server, std::string_view request, bool ends_input) {
  const size_t colon = server.http_address().rfind(':');
  const auto port = static_cast<uint16_t>(std::stoi(server.http_address().substr(colon + 1)));
  const sockaddr_storage address =
      ValueOrThrow(ResolveHost(server.http_address().substr(0, colon), port)).front();
  const UniqueFd connection(socket(address.ss_family, SOCK_STREAM, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
    ValueOrThrow(absl::ErrnoToStatus(errno, "connect"));
  send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);
  if (ends_input) shutdown(connection.get(), SHUT_WR);
  std::string response;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(recv(connection.get(), buffer.data(), buffer.size(), 0));
    if (count <= 0) return response;
    response.append(buffer.data(), count);
  }
}

}  // namespace
}  // namespace nearwell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const nearwell::Server& server = nearwell::SeededServer::GetForNextInput();
  FuzzedDataProvider input(data, size);
  const std::string framed_request = nearwell::FormatHttpRequest(input);
  const std::string request = nearwell::MaybeMutateBytes(input, framed_request);
  const std::string response =
      nearwell::SendHttpRequest(server, request, request != framed_request);
  if (response.starts_with("HTTP/1.1 500") || response.starts_with("HTTP/1.1 503") ||
      (request == framed_request && !response.starts_with("HTTP/1.1 "))) {
    throw std::runtime_error(fmt::format("the response to {:?} is {:?}", request, response));
  }
  return 0;
}
