#include "tests/services/etcd_fixture.h"

namespace nearwell::etcd {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;

// Gives each test a client of a shared server that has no keys.
class EtcdClientTest : public EtcdTest {
 protected:
  void SetUp() override {
    EtcdTest::SetUp();
    if (IsSkipped()) return;
    static const TempDirectory directory;
    static const EtcdProcess server({.directory = directory.path()});
    client_ = CreateClient({.endpoints = {server.endpoint()}});
    ValueOrThrow(client_->Commit({.deletes = {KeyRange::FromPrefix("")}}));
  }

  std::unique_ptr<Client> client_;
};

TEST(EtcdSettingsTest, ComputesRangeOfPrefix) {
  const std::string zero_byte(1, '\0');
  EXPECT_THAT(KeyRange::FromPrefix("a/"), FieldsAre("a/", "a0"));
  EXPECT_THAT(KeyRange::FromPrefix("a\x7F\xFF"), FieldsAre("a\x7F\xFF", "a\x80"));
  EXPECT_THAT(KeyRange::FromPrefix("\xFF"), FieldsAre("\xFF", zero_byte));
  EXPECT_THAT(KeyRange::FromPrefix(""), FieldsAre(zero_byte, zero_byte));
}

TEST(EtcdSettingsTest, RejectsInvalidSettings) {
  EXPECT_THAT(Client::Create({}), IsInvalid("empty"));
  for (const char* endpoint : {"", "localhost", ":1", "localhost:0", "ftp://localhost:1"}) {
    EXPECT_THAT(Client::Create({.endpoints = {endpoint}}), IsInvalid("expected HOST:PORT"));
  }
  const std::vector<std::string> endpoints = {"127.0.0.1:1"};
  EXPECT_THAT(Client::Create({.endpoints = endpoints, .key = "key.pem"}), IsInvalid("together"));
  EXPECT_THAT(Client::Create({.endpoints = endpoints, .password = "x"}), IsInvalid("user"));
  EXPECT_THAT(Client::Create({.endpoints = endpoints, .ca = "/missing/ca.pem"}),
              FailsWith(StatusCode::kNotFound, "/missing/ca.pem"));
}

TEST_F(EtcdClientTest, GetsBinaryEntryWithRevisions) {
  const std::string key("k\0\xFF", 3);
  EXPECT_FALSE(ValueOrThrow(client_->Get(key)));
  const Revision created = PutValue(*client_, key, "first");
  const Revision modified = PutValue(*client_, key, key);
  const uint64_t previous_count = client_->request_count();
  EXPECT_THAT(ValueOrThrow(client_->Get(key)).value(), FieldsAre(key, key, created, modified, 0));
  EXPECT_EQ(client_->request_count() - previous_count, 1);
}

TEST_F(EtcdClientTest, EvaluatesEachKindOfCondition) {
  using enum Compare::Kind;
  const Revision created = PutValue(*client_, "key", "a");
  const Revision modified = PutValue(*client_, "key", "b");
  const auto evaluate = [&](const Compare& condition) {
    return ValueOrThrow(client_->Commit({.conditions = {condition}})).succeeded;
  };
  EXPECT_TRUE(evaluate({kModRevisionEquals, "key", modified}));
  EXPECT_FALSE(evaluate({kModRevisionEquals, "key", created}));
  EXPECT_TRUE(evaluate({kModRevisionEquals, "missing", 0}));
  EXPECT_TRUE(evaluate({kCreateRevisionEquals, "key", created}));
  EXPECT_FALSE(evaluate({kCreateRevisionEquals, "key", 0}));
  EXPECT_TRUE(evaluate({kCreateRevisionEquals, "missing", 0}));
  EXPECT_TRUE(evaluate({kValueIsLess, "key", 0, "\xFF"}));
  EXPECT_FALSE(evaluate({kValueIsLess, "key", 0, "b"}));
  EXPECT_FALSE(evaluate({kValueIsLess, "missing", 0, "c"}));
}

TEST_F(EtcdClientTest, ReadsKeysAfterFailedTransaction) {
  const Transaction create{.conditions = {{Compare::Kind::kCreateRevisionEquals, "key"}},
                           .puts = {{"key", "value"}},
                           .reads_on_failure = {"missing", "key"}};
  const TransactionResult first = ValueOrThrow(client_->Commit(create));
  EXPECT_TRUE(first.succeeded);
  EXPECT_TRUE(first.reads.empty());
  const TransactionResult second = ValueOrThrow(client_->Commit(create));
  EXPECT_FALSE(second.succeeded);
  ASSERT_EQ(second.reads.size(), 2);
  EXPECT_FALSE(second.reads[0]);
  EXPECT_EQ(second.reads[1].value().mod_revision, first.revision);
}

TEST_F(EtcdClientTest, ReadsRangeInPagesAtOneRevision) {
  std::vector<std::string> keys;
  for (int batch = 0; batch < 21; ++batch) {
    Transaction transaction;
    for (int i = 0; i < 100; ++i) {
      transaction.puts.push_back({keys.emplace_back(fmt::format("a/{:04}", keys.size())), ""});
    }
    ValueOrThrow(client_->Commit(transaction));
  }
  const Revision revision = PutValue(*client_, "a0", "outside the prefix");
  const KeyRange range = KeyRange::FromPrefix("a/");
  const auto read_keys = [&](Revision requested) {
    const RangeResult result = ValueOrThrow(client_->Range(range, requested));
    EXPECT_EQ(result.revision, revision);
    std::vector<std::string> result_keys;
    for (const KeyValue& entry : result.entries) result_keys.push_back(entry.key);
    return result_keys;
  };
  const uint64_t previous_count = client_->request_count();
  EXPECT_EQ(read_keys(0), keys);
  EXPECT_EQ(client_->request_count() - previous_count, 3);

  const Revision deleted = ValueOrThrow(client_->Commit({.deletes = {range}})).revision;
  EXPECT_EQ(read_keys(revision), keys);
  ValueOrThrow(client_->Compact(deleted));
  ValueOrThrow(client_->Compact(revision));
  EXPECT_THAT(client_->Range(range, revision), FailsWith(StatusCode::kOutOfRange, "compacted"));
  EXPECT_THAT(client_->Compact(deleted + 1), IsInvalid("future revision"));
}

TEST_F(EtcdClientTest, WatchesPastAndFutureChanges) {
  const Revision revision = PutValue(*client_, "a/0", "before");
  PutValue(*client_, "a/1", "past");
  WatchRecorder watch(*client_, "a/", revision);
  EXPECT_THAT(watch.WaitForEvents(1), ElementsAre("a/1=past"));
  ValueOrThrow(client_->Commit({.puts = {{"a/2", "new"}, {"b", "other"}}, .deletes = {{"a/0"}}}));
  EXPECT_THAT(watch.WaitForEvents(2), ElementsAre("a/1=past", "a/2=new", "a/0 deleted"));
  watch.RequestStop();
  EXPECT_EQ(watch.WaitForResult(), OkStatus());
}

TEST_F(EtcdClientTest, ReportsCompactionOfUndeliveredDeletion) {
  const Revision created = PutValue(*client_, "key", "value");
  const Revision deleted = ValueOrThrow(client_->Commit({.deletes = {{"key"}}})).revision;
  ValueOrThrow(client_->Compact(deleted));
  EXPECT_THAT(WatchRecorder(*client_, "key", created).WaitForResult(),
              FailsWith(StatusCode::kOutOfRange, "compacted"));
  PutValue(*client_, "key", "new");
  EXPECT_THAT(WatchRecorder(*client_, "key", deleted).WaitForEvents(1), ElementsAre("key=new"));
}

TEST_F(EtcdClientTest, ExpiresOnlyLeaseThatIsNotRenewed) {
  const LeaseId renewed = ValueOrThrow(client_->GrantLease(1s));
  const LeaseId expiring = ValueOrThrow(client_->GrantLease(2s));
  ValueOrThrow(client_->Commit({.puts = {{"renewed", "", renewed}, {"expiring", "", expiring}}}));
  ASSERT_TRUE(WaitUntil([&] {
    ValueOrThrow(client_->RenewLease(renewed));
    return !ValueOrThrow(client_->Get("expiring"));
  }));
  EXPECT_EQ(ValueOrThrow(client_->Get("renewed")).value().lease, renewed);
  EXPECT_THAT(client_->RenewLease(expiring), FailsWith(StatusCode::kNotFound, "expired"));
  EXPECT_THAT(client_->Commit({.puts = {{"key", "", expiring}}}),
              FailsWith(StatusCode::kNotFound, "lease"));
  ValueOrThrow(client_->RevokeLease(expiring));
  ValueOrThrow(client_->RevokeLease(renewed));
  EXPECT_FALSE(ValueOrThrow(client_->Get("renewed")));
}

TEST_F(EtcdClientTest, CancelsCurrentAndLaterCalls) {
  WatchRecorder watch(*client_, "key", PutValue(*client_, "key", "value") - 1);
  ASSERT_THAT(watch.WaitForEvents(1), ElementsAre("key=value"));
  client_->Cancel();
  EXPECT_THAT(watch.WaitForResult(), FailsWith(StatusCode::kCancelled, "shutting down"));
  EXPECT_THAT(client_->Get("key"), FailsWith(StatusCode::kCancelled, "shutting down"));
}

}  // namespace
}  // namespace nearwell::etcd
