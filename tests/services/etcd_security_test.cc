#include "tests/services/etcd_fixture.h"

namespace nearwell::etcd {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using EtcdSecurityTest = EtcdTest;

void RunEtcdctl(const EtcdProcess& server, const std::vector<std::string>& arguments) {
  ChildProcess::Options command{.argv = {"etcdctl", "--endpoints", server.endpoint()},
                                .environment = {"no_proxy=*", "NO_PROXY=*"}};
  command.argv.append_range(arguments);
  ASSERT_EQ(ChildProcess(command).Wait(), 0) << testing::PrintToString(command.argv);
}

TEST_F(EtcdSecurityTest, UsesMutualTls) {
  const TestCertificate tls = TestCertificate::Create(directory_.path() / "tls");
  const TestCertificate other = TestCertificate::Create(directory_.path() / "other");
  const EtcdProcess server({.directory = directory_.path(), .tls = tls});
  Client::Settings settings{.endpoints = {"https://" + server.endpoint()},
                            .ca = tls.certificate,
                            .certificate = tls.certificate,
                            .key = tls.key};
  PutValue(*CreateClient(settings), "key", "value");
  EXPECT_EQ(GetValue(*CreateClient(settings), "key"), "value");

  settings.retry_timeout = 0ms;
  settings.ca = other.certificate;
  EXPECT_THAT(CreateClient(settings)->Get("key"), FailsWith(StatusCode::kUnavailable, "handshake"));
  settings.ca = tls.certificate;
  settings.certificate = settings.key = "";
  EXPECT_THAT(CreateClient(settings)->Get("key"), FailsWith(StatusCode::kUnavailable, "etcd at"));
}

TEST_F(EtcdSecurityTest, AuthenticatesAndRenewsToken) {
  if (const auto reason = GetSkipReason({"etcdctl"})) GTEST_SKIP() << *reason;
  const EtcdProcess server(
      {.directory = directory_.path(), .extra_arguments = {"--bcrypt-cost=4"}});
  Client::Settings settings{.endpoints = {server.endpoint()}, .user = "node", .password = "secret"};
  const auto client = CreateClient(settings);
  const Revision revision = PutValue(*client, "a/1", "before");

  RunEtcdctl(server, {"user", "add", "root:root"});
  RunEtcdctl(server, {"user", "add", "node:secret"});
  RunEtcdctl(server, {"role", "add", "node"});
  RunEtcdctl(server, {"role", "grant-permission", "node", "--prefix", "readwrite", "a/"});
  RunEtcdctl(server, {"user", "grant-role", "node", "node"});
  RunEtcdctl(server, {"auth", "enable"});
  PutValue(*client, "a/2", "after");
  // Disabling authentication discards every token.
  const auto invalidate_token = [&] {
    RunEtcdctl(server, {"--user=root:root", "auth", "disable"});
    RunEtcdctl(server, {"auth", "enable"});
  };
  invalidate_token();
  EXPECT_EQ(GetValue(*client, "a/1"), "before");
  invalidate_token();
  EXPECT_THAT(WatchRecorder(*client, "a/", revision).WaitForEvents(1), ElementsAre("a/2=after"));
  invalidate_token();
  ValueOrThrow(client->RenewLease(ValueOrThrow(client->GrantLease(60s))));

  const auto is_denied = FailsWith(StatusCode::kPermissionDenied, R"(user "node")");
  EXPECT_THAT(client->Get("b"), is_denied);
  EXPECT_THAT(WatchRecorder(*client, "b", revision).WaitForResult(), is_denied);
  settings.password = "wrong";
  const auto wrong_client = CreateClient(settings);
  EXPECT_THAT(wrong_client->Get("a/1"), FailsWith(StatusCode::kPermissionDenied, "password"));
  EXPECT_EQ(wrong_client->request_count(), 1);
  EXPECT_THAT(CreateClient({.endpoints = {server.endpoint()}})->Get("a/1"),
              FailsWith(StatusCode::kPermissionDenied, "a user and a password are required"));
}

}  // namespace
}  // namespace nearwell::etcd
