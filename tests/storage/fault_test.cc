// Tests behaviour under I/O errors and file corruption.
#include <fstream>

#include "core/collection/salvage.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

namespace fs = std::filesystem;
using Fault = FaultyDisk::Fault;
using testing::ElementsAre;
using testing::SizeIs;

class FaultTest : public testing::Test {
 protected:
  void SetUp() override {
    ValueOrThrow(Start(data_directory_));
    ValueOrThrow(client_.Create(
        ParseProto<v1::CreateCollectionRequest>(R"({"collection":"p","metric":"L2"})")));
  }

  Status Start(const fs::path& data) {
    server_.reset();
    ASSIGN_OR_RETURN(
        server_, Server::Start({.catalog = {.directory = data, .storage_env = disk_.storage_env()},
                                .listen = "127.0.0.1:0"}));
    client_ = Client(server_->address());
    return OkStatus();
  }

  Status Put(int begin, int end) {
    v1::UpsertRequest request;
    request.set_collection("p");
    for (int i = begin; i < end; ++i) {
      v1::Item& item = *request.add_items();
      item.set_id(std::to_string(i));
      item.mutable_vector()->Resize(64, static_cast<float>(i));
    }
    return client_.Upsert(request).status();
  }

  void Optimize() {
    ValueOrThrow(
        client_.Optimize(ParseProto<v1::OptimizeRequest>(R"({"collection":"p"})"), [](auto&) {}));
  }

  StatusOr<std::vector<std::string>> ExportIds() {
    std::vector<std::string> ids;
    RETURN_IF_ERROR(client_.Export("p", [&](const v1::Item& item) {
      ids.push_back(item.id());
      return OkStatus();
    }));
    return ids;
  }

  void ExpectItems(const std::vector<std::string>& ids) {
    EXPECT_EQ(ValueOrThrow(ExportIds()), ids);
    EXPECT_EQ(GetHitIds(ValueOrThrow(
                  client_.Search(ParseProto<v1::SearchRequest>(R"({"collection":"p","id":"0"})")))),
              ids);
  }

  bool ClearFaultAndWaitUntilServing() {
    disk_.ClearFault();
    return WaitUntil([&] { return ValueOrThrow(client_.IsServing("")); });
  }

  // Returns the files of the records database whose names contain `name_part`, largest first.
  std::vector<fs::path> FindFiles(std::string_view name_part) const {
    std::vector<fs::path> files;
    for (const fs::path& path : fs::directory_iterator(data_directory_ / "records")) {
      if (path.filename().string().contains(name_part)) files.push_back(path);
    }
    std::ranges::sort(files, std::greater(), [](const fs::path& path) { return file_size(path); });
    return files;
  }

  static void CorruptFile(const fs::path& file, size_t position) {
    std::fstream(file, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(position))
        << "damage";
  }

  // Salvages the data directory, and starts the server on the salvaged copy.
  SalvageReport SalvageAll() {
    server_.reset();
    Workers workers(2);
    const SalvageReport report =
        ValueOrThrow(Salvage(data_directory_, {directory_.path() / "saved"}, workers));
    ValueOrThrow(Start(directory_.path() / "saved"));
    return report;
  }

  TempDirectory directory_;
  const fs::path data_directory_ = directory_.path() / "data";
  FaultyDisk disk_;
  std::unique_ptr<Server> server_;
  Client client_;
};

TEST_F(FaultTest, RejectsWritesServesReadsAndRecoversOnFullDisk) {
  ValueOrThrow(Put(0, 2));
  disk_.Arm(Fault::kDiskFull);
  EXPECT_THAT(Put(2, 3), FailsWith(StatusCode::kResourceExhausted, "disk is full"));
  EXPECT_THAT(client_.Drop("p"), FailsWith(StatusCode::kResourceExhausted, "disk is full"));
  ExpectItems({"0", "1"});
  EXPECT_FALSE(ValueOrThrow(client_.IsServing("")));
  EXPECT_TRUE(ValueOrThrow(client_.IsServing("reads")));
  ASSERT_TRUE(ClearFaultAndWaitUntilServing());
  ValueOrThrow(Put(3, 4));
  ExpectItems({"0", "1", "3"});
}

TEST_F(FaultTest, StartsOnAFullDisk) {
  ValueOrThrow(Put(0, 1));
  Optimize();
  ValueOrThrow(Put(1, 2));
  disk_.Arm(Fault::kDiskFull);
  ValueOrThrow(Start(data_directory_));
  ExpectItems({"0", "1"});
  EXPECT_THAT(Put(2, 3), FailsWith(StatusCode::kResourceExhausted, "disk is full"));
  ASSERT_TRUE(ClearFaultAndWaitUntilServing());
  ValueOrThrow(Put(2, 3));
  Optimize();
  ExpectItems({"0", "1", "2"});
}

TEST_F(FaultTest, AcceptsDeletesAndDropsOnNearlyFullDisk) {
  ValueOrThrow(Put(0, 2));
  disk_.SetFreeBytes(1 << 20);
  EXPECT_THAT(Put(2, 3), FailsWith(StatusCode::kResourceExhausted, "1 MiB free"));
  EXPECT_EQ(ValueOrThrow(client_.Delete("p", {"1"})), 1);
  ValueOrThrow(client_.Drop("p"));
}

TEST_F(FaultTest, RollsBackWriteAfterFailedSync) {
  ValueOrThrow(Put(0, 2));
  for (const bool drop : {false, true}) {
    disk_.Arm(Fault::kFailedSync);
    EXPECT_THAT(drop ? client_.Drop("p") : Put(1, 3),
                FailsWith(StatusCode::kUnavailable, "injected"));
    ASSERT_TRUE(ClearFaultAndWaitUntilServing());
    ExpectItems({"0", "1"});
    ValueOrThrow(Start(data_directory_));
    ExpectItems({"0", "1"});
  }
}

TEST_F(FaultTest, SlowReaderDoesNotBlockRecovery) {
  for (int i = 0; i < 100'000; i += 10'000) ValueOrThrow(Put(i, i + 10'000));
  Optimize();
  const Status export_status = client_.Export("p", [&](const v1::Item& item) {
    if (item.id() != "0") return OkStatus();
    disk_.Arm(Fault::kFailedSync);
    EXPECT_FALSE(Put(0, 1).ok());
    EXPECT_TRUE(ClearFaultAndWaitUntilServing());
    return Put(0, 1);
  });
  EXPECT_THAT(export_status, FailsWith(StatusCode::kUnavailable, "reopened"));
}

TEST_F(FaultTest, FailsToStartWithCorruptTruncatedOrMissingLog) {
  for (int i = 0; i < 100; ++i) ValueOrThrow(Put(i, i + 1));
  server_.reset();
  const fs::path log = FindFiles(".log").front();
  const fs::path copy = directory_.path() / "log";
  fs::copy(log, copy);
  const std::vector<std::function<void()>> corruptions = {
      [&] { CorruptFile(log, 2000); }, [&] { resize_file(log, file_size(log) - 10); },
      [&] { resize_file(log, 0); }, [&] { remove(log); }};
  for (const auto& corruption : corruptions) {
    corruption();
    EXPECT_THAT(Start(data_directory_), FailsWith(StatusCode::kDataLoss, "--salvage-to"));
    fs::copy(copy, log, fs::copy_options::overwrite_existing);
  }
  ValueOrThrow(Start(data_directory_));
  EXPECT_THAT(ValueOrThrow(ExportIds()), SizeIs(100));
  server_.reset();
  remove_all(data_directory_ / "records");
  EXPECT_THAT(Start(data_directory_), FailsWith(StatusCode::kDataLoss, "--salvage-to"));
}

TEST_F(FaultTest, SalvagesCommitsAfterLogCorruption) {
  for (int i = 0; i < 1000; ++i) ValueOrThrow(Put(i, i + 1));
  server_.reset();
  CorruptFile(FindFiles(".log").front(), 100'000);
  const SalvageReport report = SalvageAll();
  const uint64_t lost_count = report.lost_commits.value();
  EXPECT_THAT(lost_count, testing::AllOf(testing::Gt(0), testing::Lt(100)));
  EXPECT_THAT(ValueOrThrow(ExportIds()), SizeIs(1000 - lost_count));
  EXPECT_EQ(ValueOrThrow(ExportIds()).back(), "999");
}

TEST_F(FaultTest, ReportsCorruptRecordsAndSalvagesTheRest) {
  ValueOrThrow(Put(0, 5000));
  Optimize();
  server_.reset();
  for (const size_t position : {100, 700'000}) CorruptFile(FindFiles(".sst").front(), position);
  ValueOrThrow(Start(data_directory_));
  EXPECT_THAT(ExportIds(), FailsWith(StatusCode::kDataLoss, "--salvage-to"));
  EXPECT_FALSE(ValueOrThrow(client_.IsServing("")));

  const SalvageReport::CollectionResult saved = SalvageAll().collections.at(0);
  EXPECT_FALSE(saved.is_complete);
  EXPECT_THAT(saved.lost_ids.size(), testing::AllOf(testing::Gt(0), testing::Lt(300)));
  std::set<std::string> all_ids(std::from_range, saved.lost_ids);
  for (const std::string& id : ValueOrThrow(ExportIds())) EXPECT_TRUE(all_ids.insert(id).second);
  EXPECT_THAT(all_ids, SizeIs(5000));
}

TEST_F(FaultTest, SalvagesAllItemsWhenOtherFilesAreCorrupt) {
  ValueOrThrow(Put(0, 3000));
  Optimize();
  ValueOrThrow(Put(3000, 3001));
  server_.reset();
  std::vector<fs::path> files_to_corrupt = FindFiles(".sst");
  files_to_corrupt.front() = FindFiles("MANIFEST").front();
  const fs::path intact_copy = directory_.path() / "whole";
  fs::copy(data_directory_, intact_copy, fs::copy_options::recursive);
  for (const fs::path& file : files_to_corrupt) {
    CorruptFile(file, 20);
    EXPECT_TRUE(SalvageAll().collections.at(0).is_complete) << file;
    EXPECT_THAT(ValueOrThrow(ExportIds()), SizeIs(3001)) << file;
    server_.reset();
    remove_all(directory_.path() / "saved");
    fs::copy(intact_copy / "records" / file.filename(), file, fs::copy_options::overwrite_existing);
  }
}

TEST_F(FaultTest, TruncatedManifestCausesNoSilentDataLoss) {
  for (int i = 0; i < 300; i += 100) {
    ValueOrThrow(Put(i, i + 100));
    if (i > 0) ValueOrThrow(client_.Delete("p", {std::to_string(i)}));
    Optimize();
  }
  server_.reset();
  const fs::path manifest = FindFiles("MANIFEST").front();
  const fs::path intact_copy = directory_.path() / "whole";
  fs::copy(data_directory_, intact_copy, fs::copy_options::recursive);
  for (size_t size = file_size(manifest), step = size / 25; size > step; size -= step) {
    resize_file(manifest, size - 1);
    if (!Start(data_directory_).ok()) SalvageAll();
    EXPECT_THAT(ValueOrThrow(ExportIds()), SizeIs(298)) << size;
    server_.reset();
    for (const fs::path& directory : {data_directory_, directory_.path() / "saved"})
      remove_all(directory);
    fs::copy(intact_copy, data_directory_, fs::copy_options::recursive);
  }
}

TEST_F(FaultTest, DropsAndRecreatesCorruptCollection) {
  ValueOrThrow(Put(0, 5000));
  Optimize();
  server_.reset();
  CorruptFile(FindFiles(".sst").front(), 100);
  ValueOrThrow(Start(data_directory_));
  ValueOrThrow(client_.Drop("p"));
  const auto create_request =
      ParseProto<v1::CreateCollectionRequest>(R"({"collection":"p","metric":"L2"})");
  ASSERT_TRUE(WaitUntil([&] { return client_.Create(create_request).ok(); }));
  ValueOrThrow(Put(0, 2));
  ExpectItems({"0", "1"});
}

TEST_F(FaultTest, IsolatesCorruptPagesToTheirCollection) {
  ValueOrThrow(Put(0, 3000));
  Optimize();
  const auto is_table = [](const fs::path& path) { return path.extension() == ".sst"; };
  const fs::path pages =
      *std::find_if(fs::directory_iterator(data_directory_ / "pages"), {}, is_table);
  ValueOrThrow(client_.Create(
      ParseProto<v1::CreateCollectionRequest>(R"({"collection":"q","metric":"EDIT"})")));
  ValueOrThrow(client_.Upsert(
      ParseProto<v1::UpsertRequest>(R"({"collection":"q","items":[{"id":"a","text":"a"}]})")));
  ValueOrThrow(
      client_.Optimize(ParseProto<v1::OptimizeRequest>(R"({"collection":"q"})"), [](auto&) {}));
  server_.reset();
  CorruptFile(pages, file_size(pages) / 2);
  ValueOrThrow(Start(data_directory_));
  const auto search_all = ParseProto<v1::SearchRequest>(
      R"({"collection":"p","id":"0","radius":1e9,"with_vectors":true})");
  EXPECT_THAT(client_.Search(search_all), FailsWith(StatusCode::kDataLoss, "will be rebuilt"));
  EXPECT_THAT(GetHitIds(ValueOrThrow(client_.Search(
                  ParseProto<v1::SearchRequest>(R"({"collection":"q","text":""})")))),
              ElementsAre("a"));
  ASSERT_TRUE(WaitUntil([&] { return client_.Search(search_all).ok(); }));
  EXPECT_THAT(ValueOrThrow(client_.Search(search_all)).hits(), SizeIs(3000));
}

}  // namespace
}  // namespace nearwell
