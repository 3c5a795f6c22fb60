#include "server/http/exchange.h"

#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace nearwell {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

// Browsers send every cookie of the host, including those of its other ports.
constexpr size_t kMaxHeadBytes = size_t{32} << 10;
constexpr unsigned kHttp11 = 11;

std::string_view FromBeast(beast::string_view text) { return {text.data(), text.size()}; }
beast::string_view ToBeast(std::string_view text) { return {text.data(), text.size()}; }

template <typename Buffers>
void AppendBuffers(const Buffers& buffers, std::string& out) {
  for (const boost::asio::const_buffer buffer : beast::buffers_range_ref(buffers))
    out.append(static_cast<const char*>(buffer.data()), buffer.size());
}

}  // namespace

struct HttpExchange::State {
  // Gives the parser input until it has taken some, receiving more if it needs to.
  Status Parse(HttpSocket& socket) {
    while (true) {
      beast::error_code error = http::error::need_more;
      if (input.size() > 0) {
        error = {};
        const bool is_head = !parser->is_header_done();
        const size_t count = parser->put(input.data(), error);
        input.consume(count);
        if (is_head) head_bytes += count;
      }
      if (!error || error == http::error::need_buffer) return OkStatus();
      if (error != http::error::need_more)
        return InvalidArgument("the request is not valid HTTP/1.1: {}", error.message());
      // The parser limits neither the sum of the headers nor the length of a chunk's header.
      if (input.size() + head_bytes > kMaxHeadBytes)
        return InvalidArgument("the headers of the request exceed {} bytes", kMaxHeadBytes);
      const boost::asio::mutable_buffer space = input.prepare(kMaxHeadBytes);
      const size_t count = socket.Receive({static_cast<char*>(space.data()), space.size()});
      if (count == 0) return absl::CancelledError("the connection has ended or timed out");
      input.commit(count);
    }
  }

  beast::flat_buffer input;
  size_t head_bytes = 0;  // What the parser has taken of an incomplete head.
  // A parser reads one request and cannot be assigned.
  std::unique_ptr<http::request_parser<http::buffer_body>> parser;
};

HttpExchange::HttpExchange(HttpSocket& socket)
    : socket_(socket), state_(std::make_unique<State>()) {}

HttpExchange::~HttpExchange() = default;

Status HttpExchange::ReadRequestHead() {
  keep_alive_ = false;
  state_->parser = std::make_unique<http::request_parser<http::buffer_body>>();
  auto& parser = *state_->parser;
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(UINT64_MAX);  // The reader of the body applies the limit.
  while (!parser.is_header_done()) RETURN_IF_ERROR(state_->Parse(socket_));
  state_->head_bytes = 0;
  // A proxy could disagree about where such a request ends, or whom it is for.
  if (parser.get().count(http::field::host) > 1) return InvalidArgument("Host is given twice");
  if (parser.get().count(http::field::transfer_encoding) > 0 &&
      !beast::iequals(ToBeast(GetHeader("transfer-encoding")), "chunked"))
    return InvalidArgument("Transfer-Encoding is {}; expected chunked",
                           Quote(GetHeader("transfer-encoding")));
  keep_alive_ = parser.keep_alive();
  awaits_continue_ = parser.get().version() == kHttp11 &&
                     beast::iequals(ToBeast(GetHeader("expect")), "100-continue");
  return OkStatus();
}

std::string_view HttpExchange::GetMethod() const {
  return FromBeast(state_->parser->get().method_string());
}

std::string_view HttpExchange::GetPath() const {
  const std::string_view target = FromBeast(state_->parser->get().target());
  return target.substr(0, target.find('?'));
}

std::string_view HttpExchange::GetHeader(std::string_view name) const {
  return FromBeast(state_->parser->get()[ToBeast(name)]);
}

std::optional<uint64_t> HttpExchange::GetContentLength() const {
  const auto length = state_->parser->content_length();
  return length ? std::optional(*length) : std::nullopt;
}

bool HttpExchange::IsBodyComplete() const { return state_->parser->is_done(); }

Status HttpExchange::ReadBody(size_t max_bytes, std::string& out) {
  if (std::exchange(awaits_continue_, false)) socket_.Send("HTTP/1.1 100 Continue\r\n\r\n");
  auto& body = state_->parser->get().body();
  const size_t start = out.size();
  Status status;
  out.resize_and_overwrite(start + max_bytes, [&](char* data, size_t /*size*/) {
    body.data = data + start;
    body.size = max_bytes;
    while (status.ok() && body.size == max_bytes && !IsBodyComplete())
      status = state_->Parse(socket_);
    return start + max_bytes - body.size;
  });
  return status;
}

void HttpExchange::BufferHead(const ResponseHead& head, std::optional<size_t> body_bytes) {
  const unsigned version = state_->parser->get().version();
  is_chunked_ = !body_bytes && version == kHttp11;
  // HTTP/1.0 ends a stream by closing the connection.
  keep_alive_ = keep_alive_ && IsBodyComplete() && (body_bytes || is_chunked_);
  http::response<http::empty_body> response;
  response.version(version);
  response.result(head.status);
  response.set(http::field::content_type, ToBeast(head.content_type));
  response.set(http::field::cache_control, "no-store");
  response.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : head.headers) response.set(ToBeast(name), value);
  response.keep_alive(keep_alive_);
  if (is_chunked_) response.chunked(true);
  if (body_bytes) response.content_length(*body_bytes);
  AppendBuffers(http::fields::writer(response, version, head.status).get(), output_);
}

bool HttpExchange::Flush() {
  const bool is_sent = socket_.Send(std::exchange(output_, {}));
  keep_alive_ = keep_alive_ && is_sent;
  return is_sent;
}

void HttpExchange::SendResponse(const ResponseHead& head, std::string_view body) {
  BufferHead(head, body.size());
  if (GetMethod() != "HEAD") output_ += body;
  Flush();
}

void HttpExchange::BeginStream(const ResponseHead& head) { BufferHead(head, std::nullopt); }

bool HttpExchange::SendChunk(std::string_view bytes) {
  const boost::asio::const_buffer buffer(bytes.data(), bytes.size());
  is_chunked_ ? AppendBuffers(http::make_chunk(buffer), output_) : AppendBuffers(buffer, output_);
  return Flush();
}

void HttpExchange::EndStream() {
  if (is_chunked_) AppendBuffers(http::make_chunk_last(), output_);
  if (!output_.empty()) Flush();
}

}  // namespace nearwell
