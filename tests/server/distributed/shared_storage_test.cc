// Tests the cases of distributed mode that need direct access to etcd and the object store.
#include <fstream>

#include "core/collection/manifest.h"
#include "server/distributed/collection_directory.h"
#include "server/distributed/errors.h"
#include "server/distributed/shared_log.h"
#include "tests/services/service_processes.h"
#include "tests/support/server_fixture.h"

namespace nearwell::distributed {
namespace {

class SharedStorageTest : public testing::Test {
 protected:
  static constexpr int kItemCount = 500;

  void SetUp() override {
    if (const auto reason = GetSkipReason()) GTEST_SKIP() << *reason;
    etcd_ = std::make_unique<EtcdProcess>(ServiceOptions{directory_.path() / "etcd"});
    minio_ = std::make_unique<MinioProcess>(ServiceOptions{directory_.path() / "minio"});
    for (const std::string& variable : minio_->GetClientEnvironment()) {
      const size_t separator = variable.find('=');
      setenv(variable.substr(0, separator).c_str(), variable.substr(separator + 1).c_str(), 1);
    }
    settings_ = {.etcd_endpoints = etcd_->endpoint(),
                 .object_store = {"s3://" + minio_->bucket(), minio_->endpoint()}};
    storage_ = ValueOrThrow(SharedStorage::Open(settings_));
  }

  std::unique_ptr<Server> StartNode(const std::string& name, const TlsSettings& tls = {}) const {
    return ValueOrThrow(Server::Start({.catalog = {.directory = directory_.path() / name},
                                       .cluster = settings_,
                                       .listen = "127.0.0.1:0",
                                       .threads = 2,
                                       .tls = tls}));
  }

  // Stores sealed points on a line, and then deletes item 1 and updates item 2.
  static void StorePoints(Client& client) {
    ValueOrThrow(client.Create(
        ParseProto<v1::CreateCollectionRequest>(R"({"collection":"c","metric":"L2","shards":1})")));
    v1::UpsertRequest upsert;
    upsert.set_collection("c");
    for (int i = 0; i < kItemCount; ++i)
      *upsert.add_items() =
          ParseProto<v1::Item>(fmt::format(R"({{"id":"{0}","vector":[{0},0]}})", i));
    ValueOrThrow(client.Upsert(upsert));
    Seal(client);
    ValueOrThrow(client.Delete(ParseProto<v1::DeleteRequest>(R"({"collection":"c","ids":["1"]})")));
    ValueOrThrow(client.Update(
        ParseProto<v1::UpdateRequest>(R"({"collection":"c","ids":["2"],"set":{"hidden":true}})")));
    Seal(client);
  }

  static void Seal(Client& client) {
    ValueOrThrow(client.Optimize(
        ParseProto<v1::OptimizeRequest>(R"({"collection":"c","new_items_only":true})"),
        [](const std::string& /*stage*/) {}));
  }

  static bool HasExpectedPoints(Client& client) {
    const auto answer = client.Search(ParseProto<v1::SearchRequest>(
        R"({"collection":"c","vector":[0,0],"k":3,"filter":"hidden IS NULL"})"));
    if (!answer.ok()) return false;
    EXPECT_THAT(GetHitIds(*answer), testing::ElementsAre("0", "3", "4"));
    return true;
  }

  Head GetHead() const { return ValueOrThrow(CollectionDirectory(*storage_).Find("c")); }
  std::string GetManifestKey() const { return storage_->keys().MakeManifestKey(GetHead().id(), 0); }
  stored::ManifestPointer ReadManifestPointer() const {
    return ValueOrThrow(ParseStored<stored::ManifestPointer>(
        ValueOrThrow(storage_->Get(GetManifestKey())).value_or(etcd::KeyValue()).value));
  }
  stored::ShardManifest ReadManifest() const {
    return ValueOrThrow(ParseStored<stored::ShardManifest>(
        ValueOrThrow(storage_->Download(ReadManifestPointer().manifest()))));
  }
  etcd::Revision Put(const std::string& key, const std::string& value) const {
    return ValueOrThrow(storage_->etcd().Commit({.puts = {{key, value}}})).revision;
  }

  // Starts an empty node, and expects it to answer and to replace the pages of `old_manifest`.
  void ExpectRebuild(const stored::ShardManifest& old_manifest) const {
    const auto node = StartNode("second");
    Client client(node->address());
    EXPECT_TRUE(WaitUntil([&] { return HasExpectedPoints(client); }));
    EXPECT_TRUE(WaitUntil([&] {
      return ReadManifest().segments(0).file_id() != old_manifest.segments(0).file_id();
    }));
    EXPECT_TRUE(HasExpectedPoints(client));
  }

  void StorePointsAndStop() const {
    const auto node = StartNode("first");
    Client client(node->address());
    StorePoints(client);
    ValueOrThrow(node->Stop());
  }

  TempDirectory directory_;
  std::unique_ptr<EtcdProcess> etcd_;
  std::unique_ptr<MinioProcess> minio_;
  Settings settings_;
  std::unique_ptr<SharedStorage> storage_;
};

TEST_F(SharedStorageTest, RefusesACommitOfAStaleHeadLeaderOrEpoch) {
  const Schema schema =
      ValueOrThrow(Schema::Create({.name = "c", .metric = "edit", .settings = {}}));
  ValueOrThrow(CollectionDirectory(*storage_).Create(schema, {1, 1}));
  const Head first_head = GetHead();
  const std::string leader_key = Keys::Make(storage_->keys().leaders, first_head.id());
  SharedLog log(*storage_, 0);
  const auto append = [&](const Head& head, etcd::Revision leader) {
    return log.Append(head, leader, {"x", {1}, 1}, std::array{0U}, std::nullopt);
  };

  const etcd::Revision old_leader = Put(leader_key, "a");
  ValueOrThrow(append(first_head, old_leader));
  EXPECT_TRUE(IsConflict(append(first_head, old_leader)));
  const etcd::Revision new_leader = Put(leader_key, "b");
  EXPECT_TRUE(IsConflict(append(GetHead(), old_leader)));
  Put(storage_->keys().epoch, FormatNumber(SharedStorage::kEpochLifetime));
  EXPECT_TRUE(IsConflict(append(GetHead(), new_leader)));
  EXPECT_EQ(GetHead().log().position(), 1);
  // The refusal has revealed the current epoch.
  ValueOrThrow(append(GetHead(), new_leader));
  EXPECT_EQ(GetHead().log().position(), 2);
}

TEST_F(SharedStorageTest, FetchesAgainWhatIsCorruptInItsCache) {
  StorePointsAndStop();
  const std::filesystem::path path =
      std::filesystem::directory_iterator(directory_.path() / "first/shard-cache")->path();
  const std::string garbage(file_size(path), 'x');
  std::ofstream(path) << garbage;
  const FileId file = ReadManifest().segments(0).file_id();

  const auto node = StartNode("first");
  Client client(node->address());
  EXPECT_TRUE(HasExpectedPoints(client));
  EXPECT_EQ(ReadManifest().segments(0).file_id(), file);
}

TEST_F(SharedStorageTest, RebuildsCorruptPagesFromTheirRecords) {
  StorePointsAndStop();
  const stored::ShardManifest manifest = ReadManifest();
  const stored::ObjectRef& pages = manifest.segments(0).pages();
  std::string bytes(pages.size(), '\0');
  ValueOrThrow(storage_->objects().Read(pages.key(), 0, bytes));
  // The directory and the page table are at the end, so the segment still opens.
  std::ranges::fill(std::span(bytes).first(bytes.size() / 2), 'x');
  ValueOrThrow(storage_->objects().Put(pages.key(), bytes));
  ExpectRebuild(manifest);
}

TEST_F(SharedStorageTest, RebuildsSegmentsOfAnEarlierLayout) {
  StorePointsAndStop();
  stored::ShardManifest manifest = ReadManifest();
  Manifest index = ValueOrThrow(Manifest::Parse(manifest.index_manifest()));
  --index.layout;
  manifest.set_index_manifest(index.Serialize());
  stored::ManifestPointer pointer = ReadManifestPointer();
  *pointer.mutable_manifest() =
      ValueOrThrow(storage_->Upload("manifest", 0, manifest.SerializeAsString()));
  Put(GetManifestKey(), pointer.SerializeAsString());
  ExpectRebuild(manifest);
}

TEST_F(SharedStorageTest, RefusesToStartOnDataThatEtcdHasLost) {
  StorePointsAndStop();
  ValueOrThrow(
      storage_->etcd().Commit({.deletes = {etcd::KeyRange::FromPrefix(storage_->keys().root)}}));
  EXPECT_THAT(std::string(SharedStorage::Open(settings_).status().message()),
              testing::HasSubstr("has collections that etcd knows nothing of"));
}

TEST_F(SharedStorageTest, NodesCallEachOtherOverMutualTls) {
  const auto [certificate, key] = TestCertificate::Create(directory_.path());
  const TlsSettings tls = {certificate, key, certificate, certificate};
  const auto first = StartNode("first", tls);
  const auto second = StartNode("second", tls);
  Client client = ValueOrThrow(Client::Connect({.address = second->address(),
                                                .tls = true,
                                                .tls_ca = certificate,
                                                .certificate = certificate,
                                                .key = key}));
  StorePoints(client);
  EXPECT_TRUE(HasExpectedPoints(client));
  const auto nodes = ValueOrThrow(client.ListNodes());
  EXPECT_THAT(nodes, testing::AllOf(testing::SizeIs(2),
                                    testing::Each(testing::Property(&v1::Node::state, "serving"))));
}

}  // namespace
}  // namespace nearwell::distributed
