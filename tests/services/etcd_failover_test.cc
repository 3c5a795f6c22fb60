#include <csignal>

#include "tests/services/etcd_fixture.h"

namespace nearwell::etcd {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using EtcdFailoverTest = EtcdTest;

TEST_F(EtcdFailoverTest, FailsOverFromFrozenAndKilledMembers) {
  const auto members = EtcdProcess::StartCluster({.directory = directory_.path()}, 3);
  const auto client = CreateClient(
      {.endpoints = {members[0]->endpoint(), members[1]->endpoint(), members[2]->endpoint()},
       .attempt_timeout = 500ms});
  WatchRecorder watch(*client, "", 0);
  PutValue(*client, "a", "1");
  ASSERT_THAT(watch.WaitForEvents(1), ElementsAre("a=1"));
  // The condition keeps a retry from producing a second event.
  const auto create_key = [&](const std::string& key) {
    ValueOrThrow(client->Commit(
        {.conditions = {{Compare::Kind::kCreateRevisionEquals, key}}, .puts = {{key, "1"}}}));
  };

  members[0]->Signal(SIGSTOP);
  create_key("b");
  const auto start = std::chrono::steady_clock::now();
  EXPECT_THAT(watch.WaitForEvents(2), ElementsAre("a=1", "b=1"));
  EXPECT_LT(std::chrono::steady_clock::now() - start, 3s) << "the watch waited for keepalive";
  const uint64_t previous_count = client->request_count();
  for (int i = 0; i < 30; ++i) EXPECT_EQ(GetValue(*client, "b"), "1");
  EXPECT_LT(client->request_count() - previous_count, 40) << "calls returned to the frozen member";

  members[0]->Signal(SIGCONT);
  members[1]->Kill();
  create_key("c");
  EXPECT_THAT(watch.WaitForEvents(3), ElementsAre("a=1", "b=1", "c=1"));
}

TEST_F(EtcdFailoverTest, MovesWatchFromMemberWithoutLeader) {
  const auto members = EtcdProcess::StartCluster({.directory = directory_.path() / "pair"}, 2);
  // A separate cluster with the same history stands in for the majority side of a partition.
  const EtcdProcess majority({.directory = directory_.path() / "majority"});
  const auto majority_client = CreateClient({.endpoints = {majority.endpoint()}});
  const auto client = CreateClient({.endpoints = {members[0]->endpoint(), majority.endpoint()}});
  PutValue(*client, "a", "1");
  PutValue(*majority_client, "a", "1");
  PutValue(*majority_client, "b", "2");
  WatchRecorder watch(*client, "", 0);
  ASSERT_THAT(watch.WaitForEvents(1), ElementsAre("a=1"));
  members[1]->Kill();
  EXPECT_THAT(watch.WaitForEvents(2), ElementsAre("a=1", "b=2"));
}

TEST_F(EtcdFailoverTest, ReconnectsPromptlyAfterRestart) {
  EtcdProcess server({.directory = directory_.path()});
  const auto client = CreateClient({.endpoints = {server.endpoint()}, .retry_timeout = 300ms});
  const LeaseId lease = ValueOrThrow(client->GrantLease(60s));
  PutValue(*client, "key", "value");

  server.Kill();
  EXPECT_THAT(client->Get("key"), FailsWith(StatusCode::kUnavailable, server.endpoint()));
  const uint64_t previous_count = client->request_count();
  EXPECT_THAT(client->RenewLease(lease), FailsWith(StatusCode::kUnavailable, server.endpoint()));
  EXPECT_EQ(client->request_count() - previous_count, 1);

  server.Restart();
  const auto start = std::chrono::steady_clock::now();
  ASSERT_TRUE(WaitUntil([&] { return client->RenewLease(lease).ok(); }));
  EXPECT_LT(std::chrono::steady_clock::now() - start, 2s);
  EXPECT_EQ(GetValue(*client, "key"), "value");
}

}  // namespace
}  // namespace nearwell::etcd
