#include "base/error_details.h"

#include "google/rpc/error_details.pb.h"
#include "google/rpc/status.pb.h"
#include "server/rpc_status.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

class ErrorDetailsTest : public ServerTest {
 protected:
  void SetUp() override {
    Create(R"({"collection":"p","metric":"L2"})");
    ValueOrThrow(Upsert(R"({"collection":"p","items":[{"id":"a","vector":[1,2]}]})"));
  }

  // Returns the details for a batch whose second item is `item`.
  ErrorDetails UpsertSecondItem(std::string_view item) {
    return GetErrorDetails(
        Upsert(
            fmt::format(
                R"({{"collection":"p","keep_existing":true,"items":[{{"id":"ok","vector":[0,0]}},{}]}})",
                item))
            .status());
  }
};

TEST_F(ErrorDetailsTest, NamesTheItemAndItsField) {
  EXPECT_THAT(UpsertSecondItem(R"({"id":"b","vector":[1]})"),
              FieldsAre("DIMENSION_MISMATCH", "items[1].vector", HasSubstr("dimension"), 1, "b",
                        std::nullopt));
  EXPECT_THAT(
      UpsertSecondItem(R"({"id":"b","text":"x"})"),
      FieldsAre("OBJECT_KIND_MISMATCH", "items[1].text", HasSubstr("l2"), 1, "b", std::nullopt));
  EXPECT_THAT(
      UpsertSecondItem(R"({"id":"a","vector":[3,4]})"),
      FieldsAre("ITEM_EXISTS", "items[1]", HasSubstr("different content"), 1, "a", std::nullopt));
  EXPECT_THAT(
      UpsertSecondItem(R"({"vector":[3,4]})"),
      FieldsAre("INVALID_ARGUMENT", "items[1].id", HasSubstr("empty"), 1, "", std::nullopt));
}

TEST_F(ErrorDetailsTest, CountsQueriesAcrossRequests) {
  const ErrorDetails details =
      GetErrorDetails(SearchBatch({R"({"collection":"p","queries":[{"id":"a"}]})",
                                   R"({"collection":"p","queries":[{"id":"a"},{"id":"b"}]})"})
                          .status());
  EXPECT_EQ(details.reason, reason::kItemNotFound);
  EXPECT_EQ(details.field, "queries[2]");
  EXPECT_EQ(details.index, 2);
}

TEST_F(ErrorDetailsTest, NamesRequestFields) {
  EXPECT_EQ(GetErrorDetails(Search(R"({"collection":"p","id":"a","k":0})").status()).field, "k");
  EXPECT_EQ(GetErrorDetails(Search(R"({"collection":"p","id":"a","filter":"a ="})").status()).field,
            "filter");
  EXPECT_EQ(GetErrorDetails(client_.Drop("missing")).reason, reason::kCollectionNotFound);
}

TEST_F(ErrorDetailsTest, ReportsFieldWhenIdExceedsTrailerLimit) {
  std::string id;
  for (int i = 0; i < 10'000; ++i) id += "é";
  EXPECT_EQ(UpsertSecondItem(fmt::format(R"({{"id":"{}","vector":[3,4]}})", id)).field,
            "items[1].id");
}

TEST(RpcStatusTest, EncodesBusyErrorAsStandardDetails) {
  google::rpc::Status status;
  ASSERT_TRUE(status.ParseFromString(ToGrpc(BusyError("test")).error_details()));
  google::rpc::ErrorInfo info;
  google::rpc::RetryInfo retry;
  ASSERT_EQ(status.details_size(), 2);
  ASSERT_TRUE(status.details(0).UnpackTo(&info) && status.details(1).UnpackTo(&retry));
  EXPECT_EQ(status.code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_EQ(info.reason(), "SERVER_BUSY");
  EXPECT_EQ(retry.retry_delay().nanos(), 50'000'000);
}

}  // namespace
}  // namespace nearwell
