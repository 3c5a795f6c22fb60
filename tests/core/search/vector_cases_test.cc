
#include <cmath>

#include "core/runtime/sampling.h"
#include "tests/support/cases.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

class VectorCasesTest : public CasesTest {
 protected:
  static Items GeneratePlaneItems(size_t count) {
    Random random = CreateSeededRandom();
    return AssignIds(FindTestDataset("l2_plane").GenerateObjects(count, random));
  }
};

TEST_P(VectorCasesTest, AvoidsOverflowAndUnderflow) {
  CheckTailAndSealed("cosine", {{"a", EncodeFloats({1e30F, 1e30F})}},
                     [](CheckedCollection& collection) {
                       EXPECT_THAT(collection.Search(EncodeFloats({1, 1}), {.k = 1}),
                                   ElementsAre(Pair(testing::DoubleNear(0, 1e-15), "a")));
                     });
  CheckTailAndSealed("l2", {{"a", EncodeFloats({1e-30F, 0})}}, [](CheckedCollection& collection) {
    EXPECT_THAT(collection.Search(EncodeFloats({0, 0}), {.k = 1}),
                ElementsAre(Pair(double{1e-30F}, "a")));
    EXPECT_THAT(collection.Search(EncodeFloats({0, 0}), {.radius = 0}), IsEmpty());
  });
}

TEST_P(VectorCasesTest, CosineIsExactForDisjointAndOppositeVectors) {
  CheckTailAndSealed(
      "cosine", {{"disjoint", EncodeFloats({0, 0, 3})}, {"opposite", EncodeFloats({-1, -7, 0})}},
      [](CheckedCollection& collection) {
        EXPECT_THAT(collection.Search(EncodeFloats({1, 7, 0}), {.radius = 2}),
                    ElementsAre(Pair(1, "disjoint"), Pair(2, "opposite")));
      });
}

TEST_P(VectorCasesTest, KeepsOnlyLatestVersionAcrossMergesAndRestarts) {
  CheckedCollection collection({"test", "l2", GetParam(), {}});
  collection.Put(GeneratePlaneItems(2000));
  collection.Seal();
  collection.Delete({"1"});
  collection.Put({{"1", EncodeFloats({7, 7})}, {"1", EncodeFloats({8, 8})}});
  TaskContext context;
  context.on_stage = [&](std::string_view stage) {
    if (stage == "indexing") collection.Delete({"2"});
  };
  ValueOrThrow(collection.collection().BuildSegments(BuildGoal::kOptimize, context));
  for (int round = 0; round < 2; ++round, collection.Reopen()) {
    EXPECT_EQ(collection.Search(EncodeFloats({7, 7}), {}),
              collection.BruteForce(EncodeFloats({7, 7}), {}));
  }
}

// No item survives both rounds, so every centre is deleted in at least one.
TEST_P(VectorCasesTest, StaysExactAfterCentresAreDeleted) {
  for (size_t kept = 0; kept < 2; ++kept) {
    CheckedCollection collection({"test", "l2", GetParam(), {}});
    collection.Put(GeneratePlaneItems(3000));
    collection.Seal();
    std::vector<std::string> ids;
    for (size_t i = 0; i < 3000; ++i) {
      if (i % 10 != kept) ids.push_back(std::to_string(i));
    }
    collection.Delete(ids);
    collection.ExpectExact({EncodeFloats({0, 0}), EncodeFloats({1, -1})});
  }
}

TEST_P(VectorCasesTest, ReturnsKHitsUnderSelectiveFilter) {
  CheckedCollection collection({"test", "l2", GetParam(), {}});
  collection.Put(GeneratePlaneItems(20'000));
  collection.Seal();
  std::vector<double> numbers;
  for (const auto& [id, object] : collection.items()) numbers.push_back(GetNumericAttribute(id));
  std::ranges::sort(numbers);
  collection.SetFilter(fmt::format("n <= {}", numbers[11]), [&](const std::string& id) {
    return GetNumericAttribute(id) <= numbers[11];
  });
  EXPECT_THAT(
      collection.Search(EncodeFloats({0, 0}), {.k = 10}),
      testing::AllOf(testing::SizeIs(10), collection.BruteForce(EncodeFloats({0, 0}), {.k = 10})));
}

TEST_P(VectorCasesTest, ResolvesClosePairFarFromOrigin) {
  Items items = GeneratePlaneItems(3000);
  const std::string a = EncodeFloats({10000, 10000});
  items.insert(items.end(), {{"a", a}, {"b", EncodeFloats({10001, 10002})}});
  for (const Items& stored : {items, Items(items.end() - 2, items.end())}) {
    CheckTailAndSealed("l2", stored, [&](CheckedCollection& collection) {
      const auto expected = ElementsAre(Pair(0, "a"), Pair(std::sqrt(5.0), "b"));
      EXPECT_THAT(collection.Search(a, {.k = 2}), expected);
      EXPECT_THAT(collection.Search(std::vector(200, a), {.k = 2}), testing::Each(expected));
    });
  }
}

TEST_P(VectorCasesTest, StaysExactWithOutlierAndDistantQueries) {
  Items items = GeneratePlaneItems(5000);
  items.emplace_back("stray", EncodeFloats({1e6, 1e6}));
  CheckTailAndSealed("l2", items, [](CheckedCollection& collection) {
    collection.ExpectExact({EncodeFloats({0, 0}), EncodeFloats({1e6, 1e6}), EncodeFloats({-1e9, 5}),
                            EncodeFloats({3e38F, -3e38F})});
  });
}

TEST_P(VectorCasesTest, RadiusIsInclusive) {
  CheckTailAndSealed("l2",
                     {{"a", EncodeFloats({3, 4, 0})},
                      {"b", EncodeFloats({1, 1, 1})},
                      {"c", EncodeFloats({3, 4, 0})}},
                     [](CheckedCollection& collection) {
                       const std::string origin = EncodeFloats({0, 0, 0});
                       EXPECT_THAT(collection.Search(origin, {.radius = 5}), SizeIs(3));
                       EXPECT_THAT(collection.Search(EncodeFloats({3, 4, 0}), {.radius = 0}),
                                   ElementsAre(Pair(0, "a"), Pair(0, "c")));
                       const double reported = collection.Search(origin, {.k = 1}).front().first;
                       EXPECT_THAT(collection.Search(origin, {.radius = reported}),
                                   ElementsAre(Pair(std::sqrt(3.0), "b")));
                     });
}

TEST_P(VectorCasesTest, HandlesManyDuplicates) {
  const std::string copy = EncodeFloats({1, 2, 3});
  Items items = AssignIds(std::vector(100'000, copy));
  items.emplace_back("other", EncodeFloats({1, 2, 4}));
  CheckTailAndSealed("l2", items, [&](CheckedCollection& collection) {
    EXPECT_THAT(collection.Search(copy, {.radius = 0}), SizeIs(100'000));
    EXPECT_THAT(collection.Search(EncodeFloats({1, 2, 4}), {.k = 4}),
                ElementsAre(Pair(0, "other"), Pair(1, "0"), Pair(1, "1"), Pair(1, "10")));
  });
}

TEST_P(VectorCasesTest, HandlesFewerItemsThanK) {
  CheckTailAndSealed("l2", GeneratePlaneItems(3), [](CheckedCollection& collection) {
    EXPECT_THAT(collection.Search(EncodeFloats({0, 0}), {.k = 6}), SizeIs(3));
  });
  CheckTailAndSealed("l2", {}, [](CheckedCollection& collection) {
    EXPECT_THAT(collection.Search(EncodeFloats({0, 0}), {.k = 6}), IsEmpty());
  });
}

TEST_P(VectorCasesTest, HandlesMaximumDimension) {
  Random random = CreateSeededRandom();
  std::vector<std::string> objects;
  for (int i = 0; i < 24; ++i) {
    std::vector<float> vector(65'536);
    for (float& value : vector) {
      value = i < 2 ? static_cast<float>(2 * i - 1) : static_cast<float>(random() % 3) - 1;
    }
    objects.push_back(EncodeFloats(vector));
  }
  CheckTailAndSealed("l2", AssignIds(objects), [&](CheckedCollection& collection) {
    collection.ExpectExact({objects[0], objects[1], objects[9]});
  });
}

INSTANTIATE_CASES(VectorCasesTest, "l2");

TEST(VoronoiTest, PrunesMostItemsAndReadsFewOriginals) {
  const TestDataset& dataset = FindTestDataset("l2_embedding");
  Random random = CreateSeededRandom();
  CheckedCollection collection(dataset.config);
  collection.Put(AssignIds(dataset.GenerateObjects(20'000, random)));
  collection.Seal();
  const std::string query = dataset.generate_object(random);
  EXPECT_EQ(collection.Search(query, {.k = 10}), collection.BruteForce(query, {.k = 10}));
  const Stats cold = collection.stats();
  EXPECT_LT(cold.examined, 4000);
  EXPECT_LT(cold.distances, 50);
  EXPECT_GT(cold.io.Total().disk_pages, 0);

  collection.Search(query, {.k = 10});
  EXPECT_EQ(collection.stats().io.Total().pages, cold.io.Total().pages);
  EXPECT_EQ(collection.stats().io.Total().disk_pages, 0);
}

class ReweightedSearchTest : public testing::TestWithParam<const char*> {
 protected:
  ~ReweightedSearchTest() override { SetSimdLevel(GetSupportedSimdLevels().front()).IgnoreError(); }
};

TEST_P(ReweightedSearchTest, MatchesBruteForceAtEverySimdLevel) {
  const TestDataset& dataset = FindTestDataset(GetParam());
  Random random = CreateSeededRandom();
  CheckedCollection collection(dataset.config);
  collection.Put(AssignIds(dataset.GenerateObjects(4000, random)));
  collection.Seal();
  collection.Put(AssignIds(dataset.GenerateObjects(300, random), 3900));
  const std::vector<std::string> objects = dataset.GenerateObjects(20, random);
  const std::vector<std::string_view> queries(std::from_range, objects);
  const std::shared_ptr<const Snapshot> stored = collection.GetFilteredSnapshot();
  for (const std::string& level : GetSupportedSimdLevels()) {
    ValueOrThrow(SetSimdLevel(level));
    for (const double max_ratio : {1.0, 4.0, 9000.0, 1e30}) {
      std::vector<double> weights(stored->dimension());
      for (double& weight : weights)
        weight = std::pow(max_ratio, static_cast<double>(random() % 101) / 100) / 7;
      Snapshot snapshot = *stored;
      snapshot.spaces[0] = ValueOrThrow(stored->space().Reweight(weights));
      for (const size_t query_count : {1UZ, queries.size()}) {
        std::vector<Answer> answers(query_count);
        answers.resize(ValueOrThrow(SearchExecutor().Search(
            snapshot, Objects(queries).first(query_count), {.k = 20}, answers)));
        for (const auto& [query, answer] : std::views::zip(queries, answers)) {
          std::vector<double> expected;
          for (const auto& [id, object] : collection.items())
            expected.push_back(snapshot.space().Distance(query, object));
          std::ranges::sort(expected);
          ASSERT_TRUE(
              std::ranges::equal(answer.hits, expected | std::views::take(20), {}, &Hit::distance))
              << level << ", ratio " << max_ratio;
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, ReweightedSearchTest,
                         testing::Values("l2_plane", "l2_embedding", "l2_tight", "l2_tiny",
                                         "l2_lattice", "l2_outliers", "l2_outliers_projected",
                                         "l2_heavy_tails_4_bits", "l2_corners_4_bits", "l2_float16",
                                         "weighted"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace nearwell
