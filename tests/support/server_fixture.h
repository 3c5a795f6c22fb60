#pragma once

#include <google/protobuf/util/json_util.h>

#include "client/client.h"
#include "server/server.h"
#include "tests/support/testing.h"

namespace nearwell {

template <typename Message>
Message ParseProto(const std::string& json) {
  Message message;
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return message;
}

inline std::vector<std::string> GetHitIds(const v1::SearchResponse& answer) {
  std::vector<std::string> ids;
  for (const v1::Hit& hit : answer.hits()) ids.push_back(hit.id());
  return ids;
}

// Fixture with a loopback server and a client. Requests are given in Protobuf JSON, as for grpcurl.
class ServerTest : public testing::Test {
 protected:
  void Create(const std::string& json) {
    ValueOrThrow(client_.Create(ParseProto<v1::CreateCollectionRequest>(json)));
  }
  StatusOr<uint32_t> Upsert(const std::string& json) {
    return client_.Upsert(ParseProto<v1::UpsertRequest>(json));
  }
  StatusOr<v1::SearchResponse> Search(const std::string& json) {
    return client_.Search(ParseProto<v1::SearchRequest>(json));
  }

  // Sends `requests` on one SearchBatch stream, and returns the hit ids of each query.
  StatusOr<std::vector<std::vector<std::string>>> SearchBatch(
      const std::vector<std::string>& requests) {
    std::vector<std::vector<std::string>> answers;
    size_t next = 0;
    RETURN_IF_ERROR(client_.SearchBatch(
        [&](v1::SearchBatchRequest& request) {
          if (next < requests.size()) request = ParseProto<v1::SearchBatchRequest>(requests[next]);
          return next++ < requests.size();
        },
        [&](uint64_t query, const v1::SearchResponse& answer) {
          EXPECT_EQ(query, answers.size());
          answers.push_back(GetHitIds(answer));
          return OkStatus();
        }));
    return answers;
  }

  std::unique_ptr<Server> StartServer() const {
    return ValueOrThrow(Server::Start(
        {.catalog = {.directory = directory_.path()}, .listen = "127.0.0.1:0", .threads = 16}));
  }

  void RestartServer() {
    server_.reset();
    server_ = StartServer();
    client_ = Client(server_->address());
  }

  TempDirectory directory_;
  std::unique_ptr<Server> server_ = StartServer();
  Client client_{server_->address()};
};

}  // namespace nearwell
