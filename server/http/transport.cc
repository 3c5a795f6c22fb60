#include "server/http/transport.h"

#include <absl/strings/escaping.h>
#include <simdjson.h>

#include "base/rpc/json_writer.h"
#include "server/rpc_status.h"

namespace nearwell {
namespace {

// Returns the HTTP status that google.rpc.Code documents for `code`.
unsigned ToHttpStatus(StatusCode code) {
  switch (code) {
    case StatusCode::kInvalidArgument:
    case StatusCode::kFailedPrecondition:
    case StatusCode::kOutOfRange:
      return 400;
    case StatusCode::kUnauthenticated:
      return 401;
    case StatusCode::kPermissionDenied:
      return 403;
    case StatusCode::kNotFound:
      return 404;
    case StatusCode::kAlreadyExists:
    case StatusCode::kAborted:
      return 409;
    case StatusCode::kResourceExhausted:
      return 429;
    case StatusCode::kCancelled:
      return 499;
    case StatusCode::kUnimplemented:
      return 501;
    case StatusCode::kUnavailable:
      return 503;
    case StatusCode::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

std::string ToJsonLine(const google::protobuf::Message& message) { return ToJson(message) + '\n'; }

std::string FormatError(const Status& status) {
  google::rpc::Status error = ToRpcStatus(status);
  // The message may quote a header or a body, which can hold any bytes.
  if (!simdjson::validate_utf8(error.message()))
    error.set_message(absl::CHexEscape(error.message()));
  return ToJson(error);
}

}  // namespace

void SendError(HttpExchange& exchange, const Status& status,
               std::optional<HttpExchange::ResponseHead> head) {
  if (!head) head = {ToHttpStatus(status.code()), kJsonType};
  if (absl::IsUnauthenticated(status)) head->headers.emplace_back("WWW-Authenticate", "Bearer");
  if (const auto delay = GetErrorDetails(status).retry_delay) {
    head->headers.emplace_back(
        "Retry-After", std::to_string(std::chrono::ceil<std::chrono::seconds>(*delay).count()));
  }
  exchange.SendResponse(*head, FormatError(status) + '\n');
}

StatusOr<bool> HttpTransport::Read(Call& call, grpc::ByteBuffer& bytes) {
  ASSIGN_OR_RETURN(const std::optional<std::string> wire, reader_.Read(call));
  if (!wire) return false;
  const grpc::Slice slice(*wire);
  bytes = grpc::ByteBuffer(&slice, 1);
  return true;
}

Status HttpTransport::Write(const google::protobuf::Message& reply) {
  // The head waits for the first reply, so that a call that fails before it has an error status.
  if (!std::exchange(has_begun_stream_, true))
    exchange_.BeginStream({.content_type = kJsonLinesType});
  return exchange_.SendChunk(ToJsonLine(reply)) ? OkStatus() : MakeClosedError();
}

StatusOr<size_t> HttpTransport::Finish(const google::protobuf::Message& reply) {
  reply_ = ToJsonLine(reply);
  return 2 * reply_.size();  // The exchange copies it.
}

void HttpTransport::SendResult(const Status& status) {
  if (has_begun_stream_) {
    if (!status.ok()) exchange_.SendChunk(fmt::format("{{\"error\":{}}}\n", FormatError(status)));
    exchange_.EndStream();
  } else if (status.ok()) {
    exchange_.SendResponse(
        {.content_type = method_.server_streaming() ? kJsonLinesType : kJsonType}, reply_);
  } else {
    SendError(exchange_, status);
  }
}

}  // namespace nearwell
