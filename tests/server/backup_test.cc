#include "server/backup_format.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using testing::SizeIs;

class BackupTest : public ServerTest {
 protected:
  void SetUp() override {
    Create(R"({"collection":"p","metric":"MAHALANOBIS","index":"GNAT","weights":[1,4],
               "options":{"page_size":"1024"}})");
    ValueOrThrow(
        Upsert(R"({"collection":"p","items":[{"id":"a","vector":[3,2],"attributes":{"x":[1]}},
                                              {"id":"b","vector":[0,1]}]})"));
  }

  std::string Backup(absl::FunctionRef<void()> on_chunk = [] {}) {
    std::string bytes;
    ValueOrThrow(client_.Backup("p", [&](const v1::BackupResponse& reply) {
      if (reply.items() > 0) on_chunk();
      bytes += reply.data();
      return OkStatus();
    }));
    return bytes;
  }

  StatusOr<v1::RestoreResponse> Restore(const std::string& json, std::string_view bytes,
                                        size_t chunk_bytes = 1 << 20) {
    return client_.Restore(ParseProto<v1::RestoreRequest>(json), [&](std::string& data) {
      data = bytes.substr(0, chunk_bytes);
      bytes.remove_prefix(data.size());
      return OkStatus();
    });
  }

  std::vector<std::string> ExportItems(const std::string& collection) {
    std::vector<std::string> items;
    ValueOrThrow(client_.Export(collection, [&](const v1::Item& item) {
      items.push_back(item.SerializeAsString());
      return OkStatus();
    }));
    return items;
  }
};

TEST_F(BackupTest, RestoresSettingsAndItemsFromSmallChunks) {
  EXPECT_EQ(ValueOrThrow(Restore(R"({"collection":"q"})", Backup(), 7)).items(), 2);
  EXPECT_EQ(ExportItems("q"), ExportItems("p"));
  const v1::Collection restored = ValueOrThrow(client_.Describe("q"));
  EXPECT_EQ(restored.options().at("page_size"), "1024");
  EXPECT_EQ(restored.segments(0).index(), v1::GNAT);
  EXPECT_EQ(ValueOrThrow(Search(R"({"collection":"q","vector":[0,0]})")).hits(1).distance(), 5);
  EXPECT_THAT(Restore(R"({"collection":"q"})", Backup()),
              FailsWith(StatusCode::kAlreadyExists, "q"));
}

TEST_F(BackupTest, ExcludesConcurrentWrites) {
  v1::UpsertRequest request = ParseProto<v1::UpsertRequest>(R"({"collection":"p"})");
  for (int i = 0; i < 1000; ++i) {
    v1::Item& item = *request.add_items();
    item.set_id(std::to_string(i));
    item.mutable_vector()->Resize(2, 1);
    (*item.mutable_attributes()->mutable_fields())["pad"].set_string_value(
        std::string(30'000, 'x'));
  }
  ValueOrThrow(client_.Upsert(request));
  const std::vector<std::string> before = ExportItems("p");
  int write_count = 0;
  const std::string backup = Backup([&] {
    ValueOrThrow(client_.Delete("p", {std::to_string(999 - write_count)}));
    ValueOrThrow(Upsert(fmt::format(
        R"({{"collection":"p","items":[{{"id":"{}","vector":[7,7]}}]}})", write_count++)));
  });
  EXPECT_GT(write_count, 20);
  ValueOrThrow(Restore(R"({"collection":"q"})", backup));
  EXPECT_TRUE(ExportItems("q") == before);
}

TEST_F(BackupTest, RejectsTruncatedOrCorruptBackupWithoutSideEffects) {
  const std::string backup = Backup();
  const std::string validate_request = R"({"validate_only":true})";
  for (size_t position = 0; position < backup.size(); ++position) {
    std::string flipped = backup;
    flipped[position] ^= 4;
    const std::string request = position % 8 == 0 ? R"({"collection":"q"})" : validate_request;
    EXPECT_THAT(Restore(request, backup.substr(0, position)), IsInvalid("truncated"));
    EXPECT_THAT(Restore(request, flipped), IsInvalid("backup"));
  }
  EXPECT_THAT(Restore(R"({"collection":"q"})", backup + backup), IsInvalid("trailing data"));
  EXPECT_EQ(ValueOrThrow(Restore(validate_request, backup)).items(), 2);
  EXPECT_THAT(ValueOrThrow(client_.List()), SizeIs(1));
}

TEST_F(BackupTest, RestoreAndValidateRejectInvalidItemsWithValidChecksums) {
  for (const char* item :
       {R"({"id":"b","vector":["NaN"]})", R"({"id":"b","vector":[1,2]})", R"({"vector":[1]})"}) {
    FrameWriter writer;
    std::string bytes;
    for (const std::string& frame :
         std::vector<std::string>{R"({"settings":{"collection":"p","metric":"L2"}})",
                                  R"({"items":[{"id":"a","vector":[1]}]})",
                                  fmt::format(R"({{"items":[{}],"total_items":2}})", item)}) {
      bytes += writer.EncodeFrame(ParseProto<v1::BackupFrame>(frame).SerializeAsString());
    }
    EXPECT_THAT(Restore(R"({"collection":"q"})", bytes), IsInvalid("items[0]")) << item;
    EXPECT_THAT(Restore(R"({"validate_only":true})", bytes), IsInvalid("items[0]")) << item;
  }
}

}  // namespace
}  // namespace nearwell
