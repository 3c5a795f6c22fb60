// Tests the API through a real server on loopback.
#include <grpcpp/grpcpp.h>

#include "base/rpc/json_writer.h"
#include "client/rpc_status.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class ApiTest : public ServerTest {
 protected:
  ApiTest() { Create(R"({"collection":"p","metric":"L2"})"); }

  // Upserts `count` items. Item i has the id "i" and the vector (i, 0, ..., 0).
  void PutLine(int count, int dimension = 1) {
    v1::UpsertRequest request;
    request.set_collection("p");
    for (int i = 0; i < count; ++i) {
      v1::Item& item = *request.add_items();
      item.set_id(std::to_string(i));
      item.mutable_vector()->Resize(dimension, 0);
      item.set_vector(0, static_cast<float>(i));
    }
    ValueOrThrow(client_.Upsert(request));
  }

  StatusOr<v1::SearchResponse> FetchPage(const v1::SearchRequest& request) {
    grpc::ClientContext context;
    v1::SearchResponse reply;
    RETURN_IF_ERROR(FromGrpc(stub_->Search(&context, request, &reply)));
    return reply;
  }

  std::unique_ptr<v1::Nearwell::Stub> stub_ = v1::Nearwell::NewStub(
      grpc::CreateChannel(server_->address(), grpc::InsecureChannelCredentials()));
};

TEST_F(ApiTest, ManagesCollections) {
  Create(R"({"collection":"a","metric":"COSINE","index":"VORONOI","options":{"cells":"3"}})");
  EXPECT_THAT(client_.Create(
                  ParseProto<v1::CreateCollectionRequest>(R"({"collection":"a","metric":"L2"})")),
              FailsWith(StatusCode::kAlreadyExists, "\"a\""));
  const std::vector<v1::Collection> all = ValueOrThrow(client_.List());
  ASSERT_THAT(all, SizeIs(2));
  EXPECT_EQ(all[0].metric(), v1::COSINE);
  EXPECT_EQ(all[0].options().at("cells"), "3");
  ValueOrThrow(client_.Drop("a"));
  EXPECT_THAT(client_.Describe("a"), FailsWith(StatusCode::kNotFound, "\"a\""));
  EXPECT_THAT(client_.Drop("a"), FailsWith(StatusCode::kNotFound, "\"a\""));
}

TEST_F(ApiTest, DropIfEmptyKeepsACollectionWithItems) {
  Create(R"({"collection":"a","metric":"EDIT"})");
  ValueOrThrow(Upsert(R"({"collection":"a","items":[{"id":"1","text":"x"}]})"));
  EXPECT_THAT(client_.DropIfEmpty("a"),
              FailsWith(StatusCode::kFailedPrecondition, "only_if_empty"));
  EXPECT_EQ(ValueOrThrow(client_.Delete("a", {"1"})), 1);
  ValueOrThrow(client_.DropIfEmpty("a"));
  EXPECT_THAT(client_.Describe("a"), FailsWith(StatusCode::kNotFound, "\"a\""));
}

TEST_F(ApiTest, ReportsInvalidItemAndRejectsWholeBatch) {
  Create(R"({"collection":"c","metric":"COSINE"})");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("id":"x","vector":[1,"NaN"])", R"(items[1] (id "x"): vector[1] is nan)"},
      {R"("id":"x","vector":["Infinity",1])", "vector[0] is inf"},
      {R"("id":"x","vector":[0,0])", "the vector is zero"},
      {R"("id":"x","vector":[1,2,3])", "vector has dimension 3; collection expects 2"},
      {R"("id":"x","text":"hello")", "metric cosine takes `vector`"},
      {R"("id":"x")", "missing or empty"},
      {R"("vector":[1,2])", "the id is empty"},
      {fmt::format(R"("id":"{}","vector":[1,2])", std::string(20'000, 'i')),
       "20000 bytes; the limit is 512"},
      {fmt::format(R"("id":"x","vector":[1,2],"attributes":{{"a":"{}"}})",
                   std::string(70'000, 'a')),
       "the limit is 65536"},
      {fmt::format(R"("id":"x","vector":[{}])", fmt::join(std::vector(65'537, 1), ",")),
       "dimension 65537; the limit"},
  };
  for (const auto& [fields, message] : cases) {
    EXPECT_THAT(
        Upsert(fmt::format(
            R"({{"collection":"c","items":[{{"id":"good","vector":[1,2]}},{{{}}}]}})", fields)),
        IsInvalid(message));
  }
  const v1::Collection collection = ValueOrThrow(client_.Describe("c"));
  EXPECT_EQ(collection.items(), 0);
  EXPECT_EQ(collection.dimension(), 0);
}

TEST_F(ApiTest, RejectsInvalidQueries) {
  PutLine(3, 2);
  EXPECT_THAT(Search(R"({"collection":"p"})"), IsInvalid("missing or empty"));
  EXPECT_THAT(Search(R"({"collection":"p","vector":[1]})"),
              IsInvalid("dimension 1; collection expects 2"));
  EXPECT_THAT(Search(R"({"collection":"p","vector":[1,2],"id":"1"})"), IsInvalid("both"));
  EXPECT_THAT(Search(R"({"collection":"p","id":"1","k":0})"), IsInvalid("k is 0"));
  EXPECT_THAT(Search(R"({"collection":"p","id":"1","radius":-1})"), IsInvalid("radius is -1"));
  EXPECT_THAT(Search(R"({"collection":"p","id":"1","radius":"NaN"})"), IsInvalid("radius is nan"));
  EXPECT_THAT(Search(R"({"collection":"p","id":"9"})"), FailsWith(StatusCode::kNotFound, "\"9\""));
  EXPECT_THAT(client_.Delete("p", {"\xff"}), IsInvalid("not valid UTF-8"));
}

TEST_F(ApiTest, CombinesKAndRadius) {
  PutLine(30);
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"p","vector":[0]})"))), SizeIs(10));
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"p","vector":[0],"radius":20})"))),
              SizeIs(21));
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"p","vector":[0],"radius":0})"))),
              ElementsAre("0"));
  EXPECT_THAT(
      GetHitIds(ValueOrThrow(Search(R"({"collection":"p","vector":[0],"radius":1,"k":5})"))),
      ElementsAre("0", "1"));
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"p","id":"10","k":2})"))),
              ElementsAre("10", "11"));
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"p","id":"10","k":4294967295})"))),
              SizeIs(30));
}

TEST_F(ApiTest, ReturnsAttributesWithItemsAndHits) {
  const std::string attributes = R"({"list":[1.5,"a\"\u0001",null],"nested":{"ok":true}})";
  ValueOrThrow(Upsert(
      fmt::format(R"({{"collection":"p","items":[{{"id":"a","vector":[3,4],"attributes":{}}}]}})",
                  attributes)));
  for (int round = 0; round < 2; ++round) {
    const v1::SearchResponse answer =
        ValueOrThrow(Search(R"({"collection":"p","vector":[3,4],"with_vectors":true})"));
    EXPECT_EQ(
        ToJson(answer.hits(0)),
        fmt::format(R"({{"id":"a","distance":0,"vector":[3,4],"attributes":{}}})", attributes));
    EXPECT_TRUE(answer.exact());
    EXPECT_EQ(ToJson(ParseProto<v1::SearchResponse>(ToJson(answer))), ToJson(answer));
    ValueOrThrow(client_.Optimize(ParseProto<v1::OptimizeRequest>(R"({"collection":"p"})"),
                                  [](const std::string& /*stage*/) {}));
  }
  std::vector<std::string> items;
  ValueOrThrow(client_.Get("p", {"missing", "a"}, [&](const v1::Item& item) {
    items.push_back(ToJson(item));
    return OkStatus();
  }));
  EXPECT_THAT(items, ElementsAre(fmt::format(R"({{"id":"a","vector":[3,4],"attributes":{}}})",
                                             attributes)));
}

TEST_F(ApiTest, ReturnsOriginalUnnormalizedText) {
  Create(R"({"collection":"w","metric":"EDIT","options":{"fold_case":"true"}})");
  ValueOrThrow(Upsert(
      R"({"collection":"w","items":[{"id":"1","text":"He\u0301llo"},{"id":"2","text":""}]})"));
  const v1::SearchResponse answer = ValueOrThrow(Search(R"({"collection":"w","text":"héLO"})"));
  EXPECT_EQ(ToJson(answer.hits(0)),
            "{\"id\":\"1\",\"distance\":1,\"vector\":[],\"text\":\"He\u0301llo\"}");
  EXPECT_EQ(ToJson(answer.hits(1)), R"({"id":"2","distance":4,"vector":[],"text":""})");
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"w","text":"","radius":0})"))),
              ElementsAre("2"));
}

TEST_F(ApiTest, PadsHexBitsToWholeBytes) {
  Create(R"({"collection":"b","metric":"HAMMING"})");
  ValueOrThrow(Upsert(R"({"collection":"b","items":[{"id":"1","bits":"aBc"}]})"));
  EXPECT_EQ(
      ToJson(
          ValueOrThrow(Search(R"({"collection":"b","bits":"ABC3","with_vectors":true})")).hits(0)),
      R"({"id":"1","distance":2,"vector":[],"bits":"abc0"})");
  EXPECT_THAT(Search(R"({"collection":"b","bits":"0x12"})"),
              IsInvalid("at position 1; expected only hex"));
  EXPECT_THAT(Search(R"({"collection":"b","bits":"12"})"),
              IsInvalid("fingerprint has dimension 8; collection expects 16"));
  EXPECT_THAT(client_.Create(ParseProto<v1::CreateCollectionRequest>(
                  R"({"collection":"c","metric":"EDIT","index":"VORONOI"})")),
              IsInvalid("does not support"));
}

TEST_F(ApiTest, Accepts166BitFingerprint) {
  Create(R"({"collection":"b","metric":"JACCARD"})");
  const std::string bits = std::string(41, 'f') + "c";
  ValueOrThrow(
      Upsert(fmt::format(R"({{"collection":"b","items":[{{"id":"1","bits":"{}"}}]}})", bits)));
  const v1::SearchResponse answer =
      ValueOrThrow(Search(fmt::format(R"({{"collection":"b","bits":"7{}"}})", bits.substr(1))));
  EXPECT_DOUBLE_EQ(answer.hits(0).distance(), 1.0 / 166);
}

TEST_F(ApiTest, ReportsCertainRadiusUnderQuota) {
  PutLine(5000);
  ValueOrThrow(client_.Optimize(ParseProto<v1::OptimizeRequest>(R"({"collection":"p"})"),
                                [](const std::string& /*stage*/) {}));
  const v1::SearchResponse truncated =
      ValueOrThrow(Search(R"({"collection":"p","vector":[0],"radius":4000,"quota":500})"));
  EXPECT_TRUE(truncated.has_exact() && !truncated.exact());
  EXPECT_EQ(truncated.stats().examined(), 500);
  EXPECT_THAT(truncated.certain_radius(),
              testing::AllOf(testing::Gt(200), testing::Le(truncated.hits_size())));
  const v1::SearchResponse complete =
      ValueOrThrow(Search(R"({"collection":"p","vector":[0],"quota":500})"));
  EXPECT_TRUE(complete.exact() && !complete.has_certain_radius());
  EXPECT_THAT(Search(R"({"collection":"p","vector":[0],"quota":0})"), IsInvalid("quota is 0"));
  EXPECT_THAT(SearchBatch({R"({"collection":"p","filter":"a =","queries":[{"id":"1"}]})"}),
              IsInvalid("filter, column 4"));
}

TEST_F(ApiTest, KeepExistingSkipsEqualItemsAndRejectsConflicts) {
  const auto put = [&](const std::string& items) {
    return Upsert(fmt::format(R"({{"collection":"p","keep_existing":true,"items":[{}]}})", items));
  };
  EXPECT_EQ(ValueOrThrow(put(R"({"id":"a","vector":[1],"attributes":{"x":1,"y":2,"z":3}})")), 1);
  EXPECT_EQ(
      ValueOrThrow(put(
          R"({"id":"a","vector":[1],"attributes":{"z":3,"y":2,"x":1}},{"id":"b","vector":[2]})")),
      1);
  EXPECT_THAT(put(R"({"id":"c","vector":[3]},{"id":"b","vector":[9]})"),
              FailsWith(StatusCode::kAlreadyExists, "items[1]"));
  EXPECT_THAT(put(R"({"id":"c","vector":[3]},{"id":"c","vector":[9]})"),
              FailsWith(StatusCode::kAlreadyExists, "items[1]"));
  EXPECT_EQ(ValueOrThrow(client_.Describe("p")).items(), 2);
}

TEST_F(ApiTest, PaginatesOneSnapshotWithoutDuplicatesOrGaps) {
  for (const char* id : {"d", "b", "e", "a", "c"}) {
    ValueOrThrow(
        Upsert(fmt::format(R"({{"collection":"p","items":[{{"id":"{}","vector":[1]}}]}})", id)));
  }
  auto request = ParseProto<v1::SearchRequest>(R"({"collection":"p","vector":[1],"page_size":2})");
  const v1::SearchResponse first = ValueOrThrow(FetchPage(request));
  EXPECT_THAT(GetHitIds(first), ElementsAre("a", "b"));
  ValueOrThrow(client_.Delete("p", {"a", "c"}));
  ValueOrThrow(client_.Optimize(ParseProto<v1::OptimizeRequest>(R"({"collection":"p"})"),
                                [](const std::string& /*stage*/) {}));

  request.set_page_token(first.next_page_token());
  EXPECT_THAT(GetHitIds(ValueOrThrow(FetchPage(request))), ElementsAre("c", "d"));
  request.set_page_token(ValueOrThrow(FetchPage(request)).next_page_token());
  const v1::SearchResponse last = ValueOrThrow(FetchPage(request));
  EXPECT_THAT(GetHitIds(last), ElementsAre("e"));
  EXPECT_THAT(last.next_page_token(), IsEmpty());

  request.set_k(3);
  EXPECT_THAT(FetchPage(request), IsInvalid("another search"));
  request.set_page_token("0123456789abcdef.2");
  EXPECT_THAT(FetchPage(request), FailsWith(StatusCode::kAborted, "expired"));
}

TEST_F(ApiTest, DeliversLargeResultsWithinDefaultMessageLimit) {
  constexpr int kItems = 500'000;
  PutLine(kItems);
  std::vector<std::string> all(kItems);
  for (int i = 0; i < kItems; ++i) all[i] = std::to_string(i);
  EXPECT_TRUE(GetHitIds(ValueOrThrow(Search(R"({"collection":"p","vector":[-1],"radius":1e9})"))) ==
              all);
  const auto answers = ValueOrThrow(
      SearchBatch({R"({"collection":"p","radius":1e9,"queries":[{"vector":[-1]},{"id":"0"}]})"}));
  ASSERT_THAT(answers, SizeIs(2));
  EXPECT_TRUE(answers[0] == all && answers[1] == all);
}

TEST_F(ApiTest, DeliversManyLongVectorsWithinDefaultMessageLimit) {
  PutLine(1000, 1536);
  std::vector<std::string> ids;
  ValueOrThrow(client_.Export("p", [&](const v1::Item& item) {
    ids.push_back(item.id());
    return OkStatus();
  }));
  size_t value_count = 0;
  ValueOrThrow(client_.Get("p", ids, [&](const v1::Item& item) {
    value_count += item.vector().size();
    return OkStatus();
  }));
  EXPECT_EQ(value_count, 1000 * 1536);
  EXPECT_THAT(
      ValueOrThrow(Search(R"({"collection":"p","id":"0","k":1000,"with_vectors":true})")).hits(),
      SizeIs(1000));
}

TEST_F(ApiTest, ReturnsBatchResultsInQueryOrder) {
  PutLine(3000);
  std::vector<std::string> requests;
  for (int first = 0; first < 3000; first += 750) {
    std::vector<std::string> queries;
    for (int i = first; i < first + 750; ++i) {
      queries.push_back(i % 7 == 0 ? fmt::format(R"({{"id":"{}"}})", i)
                                   : fmt::format(R"({{"vector":[{}]}})", i));
    }
    requests.push_back(
        fmt::format(R"({{"collection":"p","k":1,"queries":[{}]}})", fmt::join(queries, ",")));
  }
  const auto answers = ValueOrThrow(SearchBatch(requests));
  ASSERT_THAT(answers, SizeIs(3000));
  for (size_t i = 0; i < answers.size(); ++i) {
    ASSERT_THAT(answers[i], ElementsAre(std::to_string(i)));
  }
}

TEST_F(ApiTest, ServesBatchClientThatWaitsForEachResponse) {
  PutLine(10);
  grpc::ClientContext context;
  const auto stream = stub_->SearchBatch(&context);
  v1::SearchBatchResponse reply;
  for (uint64_t i = 0; i < 40; ++i) {
    ASSERT_TRUE(stream->Write(
        ParseProto<v1::SearchBatchRequest>(R"({"collection":"p","queries":[{"id":"3"}]})")));
    ASSERT_TRUE(stream->Read(&reply));
    EXPECT_EQ(reply.answers(0).query(), i);
  }
  ASSERT_TRUE(stream->Write(
      ParseProto<v1::SearchBatchRequest>(R"({"collection":"p","queries":[{"vector":[1,2]}]})")));
  EXPECT_FALSE(stream->Read(&reply));
  EXPECT_THAT(FromGrpc(stream->Finish()), IsInvalid("queries[40]: vector has dimension 2"));
}

TEST_F(ApiTest, FailsToStartOnPortInUse) {
  const TempDirectory other;
  EXPECT_THAT(Server::Start({.catalog = {.directory = other.path()}, .listen = server_->address()}),
              FailsWith(StatusCode::kUnavailable, "port is in use"));
}

}  // namespace
}  // namespace nearwell
