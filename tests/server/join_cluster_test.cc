#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

class JoinAndClusterApiTest : public ServerTest {
 protected:
  JoinAndClusterApiTest() {
    Create(R"({"collection":"a","metric":"L2"})");
    ValueOrThrow(Upsert(R"({"collection":"a","items":[
        {"id":"y","vector":[0],"attributes":{"n":1}}, {"id":"x","vector":[1],"attributes":{"n":2}},
        {"id":"z","vector":[3],"attributes":{"n":1}}]})"));
  }

  StatusOr<std::vector<std::string>> Join(const std::string& json) {
    std::vector<std::string> pairs;
    RETURN_IF_ERROR(
        client_.Join(ParseProto<v1::JoinRequest>(json), [&](const v1::JoinResponse& reply) {
          for (const v1::Pair& pair : reply.pairs()) {
            pairs.push_back(fmt::format("{} {} {}", pair.a(), pair.b(), pair.distance()));
          }
          return OkStatus();
        }));
    return pairs;
  }

  StatusOr<std::vector<std::string>> Cluster(const std::string& json) {
    std::vector<std::string> members;
    RETURN_IF_ERROR(client_.Cluster(
        ParseProto<v1::ClusterRequest>(json), [&](const v1::ClusterResponse& reply) {
          for (const v1::Member& member : reply.members()) {
            members.push_back(
                fmt::format("{} {} {}", member.id(), member.cluster(), member.outlier()));
          }
          return OkStatus();
        }));
    return members;
  }
};

TEST_F(JoinAndClusterApiTest, JoinsOneCollectionOrTwo) {
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"a","radius":2})")),
              UnorderedElementsAre("x y 1", "x z 2"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"a","k":1,"filter":"n = 1"})")),
              UnorderedElementsAre("y z 3", "z y 3"));
  EXPECT_EQ(ValueOrThrow(Join(R"({"collection":"a","k":4294967295})")).size(), 6);
  Create(R"({"collection":"b","metric":"L2","options":{"sketch_width":"1"}})");
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"a","other":"b","k":1})")), ElementsAre());
  ValueOrThrow(Upsert(R"({"collection":"b","items":[{"id":"q","vector":[1]}]})"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"b","other":"a","k":1,"other_filter":"n = 1"})")),
              ElementsAre("q y 1"));
}

TEST_F(JoinAndClusterApiTest, RejectsJoinOfIncompatibleSpaces) {
  Create(R"({"collection":"wide","metric":"L2"})");
  ValueOrThrow(Upsert(R"({"collection":"wide","items":[{"id":"q","vector":[1,2]}]})"));
  Create(R"({"collection":"plain","metric":"EDIT","options":{"fold_accents":"no"}})");
  Create(R"({"collection":"folded","metric":"EDIT","options":{"fold_case":"true"}})");
  EXPECT_THAT(Join(R"({"collection":"a","other":"wide","k":1})"), IsInvalid("dimension (1 and 2)"));
  EXPECT_THAT(Join(R"({"collection":"a","other":"plain","k":1})"), IsInvalid("(l2 and edit)"));
  EXPECT_THAT(Join(R"({"collection":"plain","other":"folded","k":1})"), IsInvalid("fold_case"));
  EXPECT_THAT(Join(R"({"collection":"a","other":"no","k":1})"),
              FailsWith(StatusCode::kNotFound, "no"));
  EXPECT_THAT(Join(R"({"collection":"a"})"), IsInvalid("one of k and radius is required"));
}

TEST_F(JoinAndClusterApiTest, RejectsCollectionsWithPermutedColumns) {
  Create(R"({"collection":"xy","metric":"L2","options":{"columns":"[\"x\",\"y\"]"}})");
  Create(R"({"collection":"yx","metric":"L2","options":{"columns":"[\"Y\",\"x\"]"}})");
  Create(R"({"collection":"uv","metric":"L2","options":{"columns":"[\"u\",\"v\"]"}})");
  EXPECT_THAT(Join(R"({"collection":"xy","other":"yx","k":1})"), IsInvalid("different orders"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"xy","other":"uv","k":1})")), ElementsAre());
}

TEST_F(JoinAndClusterApiTest, NeverPairsBlankTexts) {
  Create(R"({"collection":"t","metric":"EDIT"})");
  ValueOrThrow(Upsert(
      R"({"collection":"t","items":[{"id":"a","text":"Ab"},{"id":"b","text":""},{"id":"c","text":""},
                 {"id":"d","text":" \u00a0"},{"id":"e","text":"Abcde"}]})"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"t","radius":3})")), ElementsAre("a e 3"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"t","k":1})")),
              UnorderedElementsAre("a e 3", "e a 3"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"t","other":"t","radius":2})")),
              UnorderedElementsAre("a a 0", "e e 0"));
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"t","radius":3})")),
              ElementsAre("a 0 false", "e 0 false", "b 1 true", "c 2 true", "d 3 true"));
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"t","radius":3,"of":{"id":"c"}})")),
              ElementsAre("c 0 true"));
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"t","text":"","radius":0})"))),
              ElementsAre("b", "c"));
}

TEST_F(JoinAndClusterApiTest, NeverPairsWordlessDocuments) {
  Create(R"({"collection":"t","metric":"TFIDF"})");
  ValueOrThrow(
      Upsert(R"({"collection":"t","items":[{"id":"a","text":"🎉"},{"id":"b","text":"---"}]})"));
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"t"})")), ElementsAre("a 0 true", "b 1 true"));
  ValueOrThrow(
      Upsert(R"({"collection":"t","items":[{"id":"c","text":"猫"},{"id":"d","text":"猫!"}]})"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"t","radius":1})")), ElementsAre("c d 0"));
}

TEST_F(JoinAndClusterApiTest, RoundsJaccardRadiusToTheNearbyRatio) {
  Create(R"({"collection":"f","metric":"JACCARD"})");
  ValueOrThrow(
      Upsert(R"({"collection":"f","items":[{"id":"a","bits":"ff03"},{"id":"b","bits":"ff00"}]})"));
  const std::string request = fmt::format(R"("collection":"f","radius":{})", 1 - 0.8);
  EXPECT_THAT(GetHitIds(ValueOrThrow(Search("{" + request + R"(,"id":"a"})"))),
              ElementsAre("a", "b"));
  EXPECT_THAT(ValueOrThrow(SearchBatch({"{" + request + R"(,"queries":[{"id":"a"}]})"})),
              ElementsAre(ElementsAre("a", "b")));
  EXPECT_THAT(ValueOrThrow(Join("{" + request + "}")), ElementsAre("a b 0.2"));
  EXPECT_THAT(ValueOrThrow(Cluster("{" + request + "}")), ElementsAre("a 0 false", "b 0 false"));
  EXPECT_THAT(ValueOrThrow(Join(R"({"collection":"f","radius":0.19999999})")), ElementsAre());
}

TEST_F(JoinAndClusterApiTest, ClustersAllItemsOrAroundQuery) {
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"a","radius":1})")),
              ElementsAre("x 0 false", "y 0 false", "z 1 true"));
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"a","radius":1,"of":{"id":"z"}})")),
              ElementsAre("z 0 true"));
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"a","radius":1,"of":{"vector":[4]}})")),
              ElementsAre("z 0 false"));
  EXPECT_THAT(ValueOrThrow(Cluster(R"({"collection":"a","radius":1,"of":{"vector":[9]}})")),
              ElementsAre());
  EXPECT_THAT(Cluster(R"({"collection":"a","k":1001})"), IsInvalid("the limit is 1000"));
  EXPECT_THAT(Cluster(R"({"collection":"a","radius":"NaN"})"), IsInvalid("radius is nan"));
  EXPECT_THAT(Cluster(R"({"collection":"a","of":{"text":"t"}})"), IsInvalid("of: `text` is set"));
}

TEST_F(JoinAndClusterApiTest, StalledJoinDoesNotBlockSearchAndStopsOnCancel) {
  v1::UpsertRequest request = ParseProto<v1::UpsertRequest>(R"({"collection":"a"})");
  for (int i = 0; i < 100'000; ++i) {
    v1::Item& item = *request.add_items();
    item.set_id(std::to_string(i));
    item.add_vector(static_cast<float>(10 + i));
  }
  ValueOrThrow(client_.Upsert(request));
  // The join has five billion pairs, of which the client reads only the first response.
  const Status status = client_.Join(
      ParseProto<v1::JoinRequest>(R"({"collection":"a","radius":1e9})"),
      [&](const v1::JoinResponse& reply) {
        if (reply.pairs().empty()) return OkStatus();
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        EXPECT_THAT(GetHitIds(ValueOrThrow(Search(R"({"collection":"a","vector":[0],"k":1})"))),
                    ElementsAre("y"));
        return absl::AbortedError("enough");
      });
  EXPECT_THAT(status, FailsWith(StatusCode::kAborted, "enough"));
  server_.reset();  // Waits for the handler.
}

}  // namespace
}  // namespace nearwell
