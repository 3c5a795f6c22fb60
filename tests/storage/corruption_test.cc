// Tests recovery from corrupt SST files, and from logs that a power loss has zero-filled.
#include <fstream>
#include <sstream>

#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class CorruptionTest : public ServerTest {
 protected:
  Status Restart() {
    server_.reset();
    ASSIGN_OR_RETURN(server_, Server::Start({.catalog = {.directory = directory_.path()},
                                             .listen = "127.0.0.1:0"}));
    client_ = Client(server_->address());
    return OkStatus();
  }

  void CreateEditCollection(std::string_view name) {
    Create(fmt::format(R"({{"collection":"{}","metric":"EDIT"}})", name));
  }

  StatusOr<uint32_t> UpsertText(std::string_view name, std::string_view id, std::string_view text) {
    return Upsert(fmt::format(R"({{"collection":"{}","items":[{{"id":"{}","text":"{}"}}]}})", name,
                              id, text));
  }

  StatusOr<std::vector<std::string>> ExportIds(const std::string& name) const {
    std::vector<std::string> ids;
    RETURN_IF_ERROR(client_.Export(name, [&](const v1::Item& item) {
      ids.push_back(item.id());
      return OkStatus();
    }));
    return ids;
  }

  void Optimize(std::string_view name) {
    ValueOrThrow(client_.Optimize(
        ParseProto<v1::OptimizeRequest>(fmt::format(R"({{"collection":"{}"}})", name)),
        [](auto&) {}));
  }

  static std::string ReadFile(const fs::path& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return std::move(bytes).str();
  }

  static void WriteFile(const fs::path& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  // Returns the file of the records' database that has `name_part` in its name and holds `content`.
  fs::path FindFile(std::string_view name_part, std::string_view content = "") const {
    for (const fs::path& path : fs::directory_iterator(directory_.path() / "records")) {
      if (path.filename().native().contains(name_part) && ReadFile(path).contains(content))
        return path;
    }
    throw std::runtime_error("no such file");
  }

  static void FlipByte(const fs::path& path, size_t offset) {
    std::string bytes = ReadFile(path);
    bytes.at(offset) ^= 1;
    WriteFile(path, bytes);
  }

  static void ZeroTail(const fs::path& path, size_t byte_count) {
    const size_t size = file_size(path);
    resize_file(path, size - byte_count);
    resize_file(path, size);
  }
};

TEST_F(CorruptionTest, IsolatesCollectionWithCorruptUnindexedRecords) {
  // The neighbours of "bad" in key order have records in the same table, in another, and in none.
  for (const char* name : {"a", "b", "c", "bad", "d"}) CreateEditCollection(name);
  ValueOrThrow(UpsertText("b", "1", "indexed"));
  Optimize("b");
  ValueOrThrow(UpsertText("a", "1", "before"));
  ValueOrThrow(UpsertText("bad", "1", "marker"));
  ValueOrThrow(UpsertText("d", "1", "after"));
  ValueOrThrow(server_->Stop());
  server_.reset();
  const fs::path table = FindFile(".sst", "marker");
  FlipByte(table, ReadFile(table).find("marker"));

  for (const char* id : {"2", "3"}) {
    ValueOrThrow(Restart());
    const auto is_corrupt = FailsWith(StatusCode::kDataLoss, "collection \"bad\"");
    EXPECT_THAT(Search(R"({"collection":"bad","text":""})"), is_corrupt);
    EXPECT_THAT(UpsertText("bad", id, "new"), is_corrupt);
    EXPECT_EQ(GetErrorDetails(ExportIds("bad").status()).reason, reason::kCollectionCorrupted);
    for (const v1::Collection& listed : ValueOrThrow(client_.List())) {
      EXPECT_EQ(listed.has_error(), listed.collection() == "bad") << listed.collection();
    }
    for (const char* name : {"a", "b", "c", "d"}) ValueOrThrow(UpsertText(name, id, "new"));
    EXPECT_FALSE(ValueOrThrow(client_.IsServing("")));
    EXPECT_TRUE(ValueOrThrow(client_.IsServing("reads")));
  }
  for (const char* name : {"a", "b", "d"}) {
    EXPECT_THAT(ValueOrThrow(ExportIds(name)), ElementsAre("1", "2", "3")) << name;
  }
  ValueOrThrow(client_.Delete("c", {"2"}));
  Optimize("c");
  EXPECT_THAT(ValueOrThrow(ExportIds("c")), ElementsAre("3"));

  ValueOrThrow(client_.Drop("bad"));
  CreateEditCollection("bad");
  ValueOrThrow(UpsertText("bad", "4", "new"));
  ValueOrThrow(Restart());
  EXPECT_THAT(ValueOrThrow(ExportIds("bad")), ElementsAre("4"));
}

TEST_F(CorruptionTest, ReportsCorruptionAcrossRestartsUntilRepaired) {
  CreateEditCollection("a");
  ValueOrThrow(UpsertText("a", "1", "marker"));
  Optimize("a");
  server_.reset();
  const fs::path table = FindFile(".sst", "marker");
  const size_t offset = ReadFile(table).find("marker");
  FlipByte(table, offset);
  ValueOrThrow(Restart());
  EXPECT_THAT(ExportIds("a"), FailsWith(StatusCode::kDataLoss, "--salvage-to"));
  ValueOrThrow(Restart());
  EXPECT_FALSE(ValueOrThrow(client_.IsServing("")));

  server_.reset();
  FlipByte(table, offset);
  ValueOrThrow(Restart());
  EXPECT_TRUE(ValueOrThrow(client_.IsServing("")));
  EXPECT_THAT(ValueOrThrow(ExportIds("a")), ElementsAre("1"));
}

// The parameters are the length of the last write's text, and the number of bytes that are zeroed.
class ZeroedTailTest : public CorruptionTest,
                       public testing::WithParamInterface<std::pair<size_t, size_t>> {};

TEST_P(ZeroedTailTest, DiscardsTheLastWriteOnlyIfItWasNotAcknowledged) {
  const auto [text_length, zeroed_bytes] = GetParam();
  CreateEditCollection("a");
  ValueOrThrow(UpsertText("a", "1", "kept"));
  const fs::path commit_count_file = directory_.path() / "ledger";
  const std::string previous_commit_count = ReadFile(commit_count_file);
  ValueOrThrow(UpsertText("a", "2", std::string(text_length, 'x')));
  server_.reset();
  const fs::path log = FindFile(".log", "kept");
  ZeroTail(log, zeroed_bytes);

  const std::string zeroed_log = ReadFile(log);
  EXPECT_THAT(Restart(), FailsWith(StatusCode::kDataLoss, "--salvage-to"));
  EXPECT_TRUE(ReadFile(log) == zeroed_log);

  WriteFile(commit_count_file, previous_commit_count);
  ValueOrThrow(Restart());
  ValueOrThrow(UpsertText("a", "3", "later"));
  ValueOrThrow(Restart());
  EXPECT_THAT(ValueOrThrow(ExportIds("a")), ElementsAre("1", "3"));
}

// The log has blocks of 32 KiB.
INSTANTIATE_TEST_SUITE_P(All, ZeroedTailTest,
                         testing::Values(std::pair(100, 50), std::pair(60'000, 4096),
                                         std::pair(60'000, 50'000)));

TEST_F(CorruptionTest, DiscardsZeroFilledManifestRecord) {
  CreateEditCollection("a");
  ValueOrThrow(UpsertText("a", "1", "kept"));
  server_.reset();
  // The record has a checksum, a length of 40 and the type kFullType. Ten of its bytes were
  // written.
  const fs::path manifest = FindFile("MANIFEST-");
  WriteFile(manifest, ReadFile(manifest) + std::string("\x12\x34\x56\x78\x28\x00\x01", 7) +
                          std::string(10, 'x') + std::string(30, '\0'));
  ValueOrThrow(Restart());
  EXPECT_THAT(ValueOrThrow(ExportIds("a")), ElementsAre("1"));
}

TEST_F(CorruptionTest, RejectsMidLogCorruptionWithoutCommitCountFile) {
  CreateEditCollection("a");
  ValueOrThrow(UpsertText("a", "1", "marker"));
  ValueOrThrow(UpsertText("a", "2", "later"));
  server_.reset();
  remove(directory_.path() / "ledger");
  const fs::path log = FindFile(".log", "marker");
  FlipByte(log, ReadFile(log).find("marker"));
  EXPECT_THAT(Restart(), FailsWith(StatusCode::kDataLoss, "--salvage-to"));
}

}  // namespace
}  // namespace nearwell
