#include "tests/stress/history/http_connection.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>

namespace nearwell::history {
namespace {

// Returns a connection whose peer has sent `bytes` and closed.
HttpConnection CreateConnectionWithInput(std::string_view bytes) {
  std::array<int, 2> sockets{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()), 0);
  EXPECT_TRUE(HttpConnection(UniqueFd(sockets[0])).Write(bytes));
  return HttpConnection(UniqueFd(sockets[1]));
}

TEST(HttpConnectionTest, SplitsRequestsByContentLength) {
  const std::string put = "PUT /b/k HTTP/1.1\r\ncontent-LENGTH:  4\r\n\r\n\r\n\r\n";
  const std::string get = "GET /b/k HTTP/1.1\r\nX-Content-Length: 9\r\n\r\n";
  HttpConnection connection = CreateConnectionWithInput(put + get + put.substr(0, put.size() - 1));
  EXPECT_EQ(connection.ReadRequest(), put);
  EXPECT_EQ(connection.ReadRequest(), get);
  EXPECT_EQ(connection.ReadRequest(), std::nullopt);
}

TEST(HttpConnectionTest, SplitsInterimChunkedAndHeadResponses) {
  const std::string chunked =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
      "a;name=value\r\n01234\r\n0\r\n\r\n0\r\nTrailer: 1\r\n\r\n";
  const std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n";
  HttpConnection connection =
      CreateConnectionWithInput("HTTP/1.1 100 Continue\r\n\r\n" + chunked + head + head + "12345");
  EXPECT_EQ(connection.ReadResponse("PUT /b/k"), chunked);
  EXPECT_EQ(connection.ReadResponse("HEAD /b/k"), head);
  EXPECT_EQ(connection.ReadResponse("GET /b/k"), head + "12345");
}

}  // namespace
}  // namespace nearwell::history
