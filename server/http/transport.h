#pragma once

#include "server/http/exchange.h"
#include "server/http/request_reader.h"
#include "server/transport.h"

namespace nearwell {

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kJsonLinesType = "application/jsonl";

// Sends `status` as google.rpc.Status JSON. The default `head` has the HTTP status of its code.
void SendError(HttpExchange& exchange, const Status& status,
               std::optional<HttpExchange::ResponseHead> head = std::nullopt);

// Carries a call as JSON over an HTTP exchange. A client cancels it by closing the connection.
class HttpTransport final : public Transport {
 public:
  HttpTransport(HttpExchange& exchange, const google::protobuf::MethodDescriptor& method)
      : exchange_(exchange),
        method_(method),
        reader_(exchange, method),
        authorization_(exchange.GetHeader("authorization")) {}

  std::string_view GetAuthorization() const override { return authorization_; }
  std::string GetPeer() const override { return exchange_.socket().GetPeer(); }
  std::unique_ptr<grpc::ClientContext> CreateClientContext() const override {
    return std::make_unique<grpc::ClientContext>();
  }

  bool IsPastDeadline() const override { return false; }
  bool IsCancelled() override { return exchange_.socket().IsClosed(); }
  void Cancel() override { exchange_.socket().Shutdown(); }

  StatusOr<bool> Read(Call& call, grpc::ByteBuffer& bytes) override;
  Status Write(const google::protobuf::Message& reply) override;
  StatusOr<size_t> Finish(const google::protobuf::Message& reply) override;

  // Completes the response of a call that has ended with `status`.
  void SendResult(const Status& status);

 private:
  HttpExchange& exchange_;
  const google::protobuf::MethodDescriptor& method_;
  RequestReader reader_;
  const std::string_view authorization_;
  std::string reply_;
  bool has_begun_stream_ = false;
};

}  // namespace nearwell
