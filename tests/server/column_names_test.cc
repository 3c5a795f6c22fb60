#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

class ColumnNamesTest : public ServerTest {
 protected:
  void SetUp() override { Create(R"({"collection":"p","metric":"L2"})"); }

  Status UpsertWithColumns(std::string_view columns) {
    const std::string options = columns.empty() ? "" : fmt::format(R"("columns":{:?})", columns);
    return Upsert(
               fmt::format(
                   R"({{"collection":"p","options":{{{}}},"items":[{{"id":"a","vector":[1,2]}}]}})",
                   options))
        .status();
  }
};

TEST_F(ColumnNamesTest, FirstWritePersistsColumnNames) {
  ValueOrThrow(UpsertWithColumns(R"(["x","y"])"));
  ValueOrThrow(UpsertWithColumns(R"(["x","y"])"));
  ValueOrThrow(UpsertWithColumns(""));
  EXPECT_THAT(UpsertWithColumns(R"(["y","x"])"),
              FailsWith(StatusCode::kFailedPrecondition, "columns"));
  EXPECT_EQ(ValueOrThrow(client_.Describe("p")).options().at("columns"), R"(["x","y"])");
  Create(R"({"collection":"p","metric":"L2","allow_existing":true})");

  server_.reset();
  server_ = ValueOrThrow(
      Server::Start({.catalog = {.directory = directory_.path()}, .listen = "127.0.0.1:0"}));
  const v1::Collection restarted = ValueOrThrow(Client(server_->address()).Describe("p"));
  EXPECT_EQ(restarted.options().at("columns"), R"(["x","y"])");
  EXPECT_EQ(restarted.dimension(), 2);
}

TEST_F(ColumnNamesTest, LaterWriteDoesNotStoreColumnNames) {
  ValueOrThrow(UpsertWithColumns(""));
  ValueOrThrow(UpsertWithColumns(R"(["x","y"])"));
  EXPECT_TRUE(ValueOrThrow(client_.Describe("p")).options().empty());
}

TEST_F(ColumnNamesTest, RejectsOversizedOrUnsupportedOption) {
  EXPECT_THAT(UpsertWithColumns(fmt::format(R"(["x","{}"])", std::string(1 << 20, 'y'))),
              IsInvalid("the limit is"));
  EXPECT_THAT(
      Upsert(
          R"({"collection":"p","options":{"page_size":"1024"},"items":[{"id":"a","vector":[1]}]})"),
      IsInvalid("cannot be set by a write"));
  EXPECT_EQ(ValueOrThrow(client_.Describe("p")).items(), 0);
}

}  // namespace
}  // namespace nearwell
