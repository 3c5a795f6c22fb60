// Tests with many concurrent clients, and with many threads serving one call.
#include <grpcpp/grpcpp.h>

#include <deque>
#include <future>

#include "client/rpc_status.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

namespace health = grpc::health::v1;

class ConcurrencyTest : public ServerTest {
 protected:
  std::shared_ptr<grpc::Channel> Connect(grpc::ChannelArguments arguments = {}) const {
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(server_->address(), grpc::InsecureChannelCredentials(),
                                     arguments);
  }

  // Creates "line", in which item i is the vector [i].
  void CreateLine(int item_count) {
    Create(R"({"collection":"line","metric":"L2"})");
    auto request = ParseProto<v1::UpsertRequest>(R"({"collection":"line"})");
    for (int i = 0; i < item_count; ++i) {
      v1::Item& item = *request.add_items();
      item.set_id(std::to_string(i));
      item.add_vector(static_cast<float>(i));
    }
    ValueOrThrow(client_.Upsert(request));
  }
};

TEST_F(ConcurrencyTest, ServesHundredsOfClientsWithHealthChecking) {
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON(
      R"({"loadBalancingConfig":[{"round_robin":{}}],"healthCheckConfig":{"serviceName":""}})");
  std::vector<std::shared_ptr<grpc::Channel>> channels(200);
  for (auto& channel : channels) (channel = Connect(arguments))->GetState(/*try_to_connect=*/true);
  for (const auto& channel : channels) {
    grpc::ClientContext context;
    v1::ListCollectionsResponse reply;
    ASSERT_EQ(FromGrpc(v1::Nearwell::NewStub(channel)->ListCollections(&context, {}, &reply)),
              OkStatus());
  }
}

TEST_F(ConcurrencyTest, HealthWatchReportsShutdownAndCloses) {
  grpc::ClientContext context;
  const auto stream = health::Health::NewStub(Connect())->Watch(&context, {});
  health::HealthCheckResponse reply;
  ASSERT_TRUE(stream->Read(&reply));
  EXPECT_EQ(reply.status(), health::HealthCheckResponse::SERVING);
  auto stopped = std::async(std::launch::async, [&] { server_.reset(); });
  ASSERT_TRUE(stream->Read(&reply));
  EXPECT_EQ(reply.status(), health::HealthCheckResponse::NOT_SERVING);
  EXPECT_EQ(FromGrpc(stream->Finish()), OkStatus());
  stopped.get();
}

TEST_F(ConcurrencyTest, KeepsConnectionOpenUnderKeepalivePings) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  const auto channel = Connect(arguments);
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(7);
  ASSERT_TRUE(channel->WaitForConnected(deadline));
  EXPECT_FALSE(channel->WaitForStateChange(GRPC_CHANNEL_READY, deadline));
}

// The results exceed the cursor cache's budget, and the clients fetch their pages round-robin.
TEST_F(ConcurrencyTest, RejectsNewCursorInsteadOfEvictingActiveOne) {
  constexpr int kItemCount = 50'000;
  server_.reset();
  server_ = ValueOrThrow(
      Server::Start({.catalog = {.directory = directory_.path(), .memory_bytes = size_t{32} << 20},
                     .listen = "127.0.0.1:0"}));
  client_ = Client(server_->address());
  CreateLine(kItemCount);
  const auto stub = v1::Nearwell::NewStub(Connect());
  std::deque requests(6,
                      ParseProto<v1::SearchRequest>(
                          R"({"collection":"line","vector":[0],"radius":1e9,"page_size":20000})"));
  int hit_count = 0;
  int refusal_count = 0;
  for (; !requests.empty(); requests.pop_front()) {
    v1::SearchRequest request = requests.front();
    grpc::ClientContext context;
    v1::SearchResponse page;
    if (const Status status = FromGrpc(stub->Search(&context, request, &page)); !status.ok()) {
      ASSERT_EQ(GetErrorDetails(status).reason, reason::kServerBusy) << status;
      ASSERT_EQ(request.page_token(), "");
      ++refusal_count;
    } else {
      hit_count += page.hits_size();
      if (page.next_page_token().empty()) continue;
      request.set_page_token(page.next_page_token());
    }
    requests.push_back(request);
  }
  EXPECT_EQ(hit_count, 6 * kItemCount);
  EXPECT_GT(refusal_count, 0);
}

TEST_F(ConcurrencyTest, AllThreadsShareOneStreamingCall) {
  constexpr int kItemCount = 20'000;
  CreateLine(kItemCount);
  std::vector<std::string> requests;
  std::vector<std::vector<std::string>> expected;
  for (int first = 0; first < kItemCount; first += 500) {
    std::vector<std::string> queries;
    for (int i = first; i < first + 500; ++i) {
      queries.push_back(fmt::format(R"({{"vector":[{}]}})", i));
      expected.push_back({std::to_string(i)});
    }
    requests.push_back(
        fmt::format(R"({{"collection":"line","k":1,"queries":[{}]}})", fmt::join(queries, ",")));
  }
  EXPECT_TRUE(ValueOrThrow(SearchBatch(requests)) == expected);

  int pair_count = 0;
  ValueOrThrow(client_.Join(ParseProto<v1::JoinRequest>(R"({"collection":"line","radius":1})"),
                            [&](const v1::JoinResponse& reply) {
                              pair_count += reply.pairs_size();
                              return OkStatus();
                            }));
  EXPECT_EQ(pair_count, kItemCount - 1);
}

}  // namespace
}  // namespace nearwell
