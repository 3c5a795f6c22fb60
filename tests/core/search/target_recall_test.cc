// Tests that a target recall is met, on queries that the calibration has not seen.
#include <gmock/gmock.h>

#include "core/search/calibrator.h"
#include "core/search/recall.h"
#include "tests/support/checked_collection.h"

namespace nearwell {
namespace {

// Returns normal vectors whose variances decay, around `offset` in the last coordinate.
std::vector<std::string> GenerateVectors(size_t count, float offset, Random& random) {
  std::vector<std::string> vectors;
  std::normal_distribution<float> normal;
  while (vectors.size() < count) {
    std::array<float, 48> vector;
    for (float rank = 4; float& value : vector) value = normal(random) / rank++;
    vector.back() += offset;
    vectors.emplace_back(AsBytes(vector));
  }
  return vectors;
}

std::vector<std::string> GenerateWords(size_t count, Random& random) {
  std::vector<std::string> words(count);
  for (std::string& word : words) {
    for (size_t length = 7 + random() % 4; word.size() < length;) word += "abcd"[random() % 4];
  }
  return words;
}

// Returns the share of the true hits that a search under `params` finds. Each distance that it
// reports must be true, and no hit may be repeated or lacking.
double MeasureAchievedRecall(CheckedCollection& collection, const std::vector<std::string>& queries,
                             SearchParams params) {
  const std::vector<HitList> expected = collection.Search(queries, {params.k, params.radius});
  ValueOrThrow(CalibrateSegments(*collection.collection().snapshot(), {}));
  const std::shared_ptr<const Space> space = collection.collection().snapshot()->spaces[0];
  double correct_count = 0;
  double expected_count = 0;
  for (size_t i = 0; i < queries.size(); ++i) {
    const HitList hits = collection.Search(queries[i], params);
    if (params.radius == kInfinity) {
      EXPECT_EQ(hits.size(), expected[i].size());
    }
    EXPECT_EQ(std::ranges::adjacent_find(hits), hits.end());
    expected_count += static_cast<double>(expected[i].size());
    for (const auto& [distance, id] : hits) {
      EXPECT_EQ(distance, space->Distance(queries[i], collection.items().at(id)));
      EXPECT_LE(distance, params.radius);
      correct_count += distance <= expected[i].back().first ? 1 : 0;
    }
  }
  return correct_count / expected_count;
}

class TargetRecallTest : public testing::TestWithParam<std::string> {
 protected:
  static constexpr size_t kItemCount = 12'000;

  TargetRecallTest() {
    collection_.Put(AssignIds(GenerateVectors(kItemCount, 0, random_)));
    collection_.Seal();
  }

  double Measure(SearchParams params) {
    return MeasureAchievedRecall(collection_, queries_, params);
  }

  Random random_ = CreateSeededRandom();
  CheckedCollection collection_{{"test", "l2", GetParam(), {}}};
  std::vector<std::string> queries_ = GenerateVectors(400, 0, random_);
};

TEST_P(TargetRecallTest, IsMetWithLessWorkThanAnExactSearch) {
  EXPECT_NEAR(Measure({.k = 10, .target_recall = 0.9}), 0.92, 0.035);
  const uint32_t examined_count = collection_.stats().examined;
  collection_.Search(queries_.back(), {.k = 10});
  EXPECT_LT(examined_count, collection_.stats().examined);
  EXPECT_GT(Measure({.k = 10, .target_recall = 0.99}), 0.98);
  EXPECT_GT(Measure({.k = 1, .target_recall = 0.9}), 0.87);
  EXPECT_GT(Measure({.k = 200, .target_recall = 0.9}), 0.89);
  const double radius = collection_.BruteForce(queries_.front(), {.k = 5}).back().first;
  EXPECT_GT(Measure({.k = 10, .radius = radius, .target_recall = 0.9}), 0.89);
  queries_ = GenerateVectors(200, 0.3F, random_);
  EXPECT_GT(Measure({.k = 10, .target_recall = 0.9}), 0.89) << "queries unlike the items";
}

TEST_P(TargetRecallTest, IsMetUnderFiltersAndAcrossSegments) {
  collection_.Put(AssignIds(GenerateVectors(5000, 0, random_), kItemCount - 500));
  collection_.Seal();
  collection_.Put(AssignIds(GenerateVectors(300, 0, random_), 2 * kItemCount));
  queries_.resize(200);
  for (const int limit : {100'000, 50'000, 5000, 100}) {
    collection_.SetFilter(fmt::format("n < {}", limit),
                          [=](const std::string& id) { return GetNumericAttribute(id) < limit; });
    EXPECT_GT(Measure({.k = 10, .target_recall = 0.95}), 0.93) << limit;
  }
}

TEST_P(TargetRecallTest, FindsKHitsWhenAllNearbyItemsAreDeleted) {
  std::vector<std::string> ids;
  for (const auto& [id, object] : collection_.items()) {
    if (AsSpan<float>(object).front() < 0.2F) ids.push_back(id);
  }
  collection_.Delete(ids);
  std::erase_if(queries_,
                [](const std::string& query) { return AsSpan<float>(query).front() > -0.2F; });
  EXPECT_GT(Measure({.k = 10, .target_recall = 0.95}), 0.93);
}

TEST_P(TargetRecallTest, SpendsLittleOfAQuotaOnARejectedRegion) {
  std::vector<std::string> ids;
  for (const auto& [id, object] : collection_.items()) {
    if (AsSpan<float>(object).front() < 0.3F) ids.push_back(id);
  }
  collection_.Delete(ids);
  queries_.resize(50);
  for (std::string& query : queries_) query.replace(0, sizeof(float), AsBytes(std::array{-2.0F}));
  constexpr uint32_t kQuota = kItemCount / 2;
  ASSERT_GT(ids.size(), kQuota);
  EXPECT_GT(Measure({.k = 10, .quota = kQuota}), 0.5);
}

TEST_P(TargetRecallTest, MeasuredTrialsAgreeWithNewQueries) {
  const double recall = Measure({.k = 10, .target_recall = 0.9});
  const std::vector<RecallTrial> trials =
      ValueOrThrow(MeasureRecall(*collection_.GetFilteredSnapshot(), absl::OkStatus));
  const auto trial = std::ranges::find(trials, 0.9, &RecallTrial::target_recall);
  ASSERT_NE(trial, trials.end());
  EXPECT_NEAR(trial->recall, recall, 0.03);
}

TEST_P(TargetRecallTest, CalibratesLaterSegmentsAsTheyAreBuilt) {
  ValueOrThrow(CalibrateSegments(*collection_.collection().snapshot(), {}));
  collection_.Put(AssignIds(GenerateVectors(100, 0, random_), kItemCount));
  collection_.Optimize();
  collection_.Reopen();
  EXPECT_TRUE(collection_.GetFilteredSnapshot()->GetField(0).calibration.load());
}

INSTANTIATE_TEST_SUITE_P(All, TargetRecallTest, testing::Values("graph", "voronoi"),
                         [](const auto& test) { return test.param; });

TEST(TargetRecallOnStringsTest, IsMetByEveryIndex) {
  Random random = CreateSeededRandom();
  const Items items = AssignIds(GenerateWords(5000, random));
  const std::vector<std::string> queries = GenerateWords(1000, random);
  for (const char* index : {"graph", "signature", "list_of_clusters", "gnat", "scan"}) {
    CheckedCollection collection({"test", "edit", index, {}});
    collection.Put(items);
    collection.Seal();
    EXPECT_GT(MeasureAchievedRecall(collection, queries, {.k = 10, .target_recall = 0.9}), 0.88)
        << index;
  }
}

TEST(TargetRecallOnDuplicatesTest, IsMetForQueriesThatHaveNone) {
  Random random = CreateSeededRandom();
  const std::vector<std::string> queries = GenerateVectors(300, 0, random);
  for (const auto& [index, copy_count] :
       {std::pair("graph", 2), {"graph", 20}, {"voronoi", 2}, {"voronoi", 20}}) {
    std::vector<std::string> vectors;
    for (const std::string& vector : GenerateVectors(8000 / copy_count, 0, random))
      vectors.insert(vectors.end(), copy_count, vector);
    CheckedCollection collection({"test", "l2", index, {}});
    collection.Put(AssignIds(vectors));
    collection.Seal();
    for (const uint32_t k : {1, 10}) {
      EXPECT_GT(MeasureAchievedRecall(collection, queries, {.k = k, .target_recall = 0.9}), 0.86)
          << index << ", " << copy_count << " copies, k " << k;
    }
  }
}

TEST(TargetRecallOnClustersTest, IsMetWhenTheHitsAreInOtherClusters) {
  constexpr size_t kClusterCount = 40;
  Random random = CreateSeededRandom();
  const std::vector<std::string> centres = GenerateVectors(kClusterCount, 0, random);
  const auto generate_members = [&](size_t count) {
    std::vector<std::string> members = GenerateVectors(count, 0, random);
    for (size_t i = 0; i < count; ++i) {
      std::vector<float> vector(std::from_range, AsSpan<float>(members[i]));
      for (auto [value, centre] :
           std::views::zip(vector, AsSpan<float>(centres[i % kClusterCount])))
        value += 4 * centre;
      members[i] = AsBytes(vector);
    }
    return members;
  };
  const Items items = AssignIds(generate_members(6000));
  const std::vector<std::string> queries = generate_members(200);
  std::vector<std::string> far_queries = GenerateVectors(200, 3, random);
  std::vector<std::string> odd_ids;
  for (size_t i = 1; i < items.size(); i += 2) odd_ids.push_back(items[i].first);
  for (const char* index : {"graph", "voronoi"}) {
    SCOPED_TRACE(index);
    CheckedCollection collection({"test", "l2", index, {}});
    collection.Put(items);
    collection.Seal();
    for (const uint32_t k : {180, 400})
      EXPECT_GT(MeasureAchievedRecall(collection, queries, {.k = k, .target_recall = 0.95}), 0.94)
          << k;
    EXPECT_GT(MeasureAchievedRecall(collection, far_queries, {.k = 10, .target_recall = 0.95}),
              0.94);
    collection.Delete(odd_ids);
    EXPECT_GT(MeasureAchievedRecall(collection, queries, {.k = 10, .target_recall = 0.95}), 0.93);
  }
}

TEST(TargetRecallOnLowBitSketchesTest, IsMet) {
  Random random = CreateSeededRandom();
  CheckedCollection collection({"test",
                                "l2",
                                "voronoi",
                                {.options = {{"sketch_bits", "2"}, {"sketch_width", "32"}},
                                 .weights = {},
                                 .covariance = {}}});
  collection.Put(AssignIds(GenerateVectors(8000, 0, random)));
  collection.Seal();
  EXPECT_GT(MeasureAchievedRecall(collection, GenerateVectors(400, 0, random),
                                  {.k = 10, .target_recall = 0.99}),
            0.98);
}

TEST(GraphCalibrationTest, IsStoredWithItsSegment) {
  Random random = CreateSeededRandom();
  CheckedCollection collection({"test", "cosine", "graph", {}});
  collection.Put(AssignIds(GenerateVectors(4096, 0, random)));
  collection.Seal();
  const auto get_calibration = [&] {
    return collection.GetFilteredSnapshot()->GetField(0).calibration.load();
  };
  const std::shared_ptr<const Calibration> calibration = get_calibration();
  collection.Reopen();
  ASSERT_TRUE(calibration && get_calibration());
  EXPECT_EQ(get_calibration()->slacks, calibration->slacks);
}

}  // namespace
}  // namespace nearwell
