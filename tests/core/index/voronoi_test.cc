#include "core/runtime/sampling.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

CollectionConfig MakeVoronoiConfig(const TestDataset& dataset, const Options& options) {
  CollectionConfig config = dataset.config;
  config.index = "voronoi";
  config.settings.options.insert(options.begin(), options.end());
  return config;
}

class BoundTest : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(BoundTest, IsExactWithAndWithoutSketches) {
  const auto& [name, bound] = GetParam();
  const TestDataset& dataset = FindTestDataset(name);
  for (const char* sketches : {"true", "false"}) {
    SCOPED_TRACE(sketches);
    Random random = CreateSeededRandom();
    CheckedCollection collection(
        MakeVoronoiConfig(dataset, {{"bound", bound}, {"sketches", sketches}}));
    collection.Put(AssignIds(dataset.GenerateObjects(1500, random)));
    collection.Seal();
    collection.Put(AssignIds(dataset.GenerateObjects(100, random), 1450));
    collection.Reopen();
    std::vector<std::string> queries = dataset.GenerateObjects(8, random);
    queries.push_back(collection.items().begin()->second);
    collection.ExpectExact(queries);
    collection.ExpectQuotaGuarantees({queries[0], queries[1]});
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, BoundTest,
    testing::Combine(testing::Values("l2_plane", "l2_tight", "l2_tiny", "l2_lattice", "l2_outliers",
                                     "cosine_lattice", "correlated"),
                     testing::Values("hyperplane", "reduced", "sphere", "box")),
    [](const auto& test) { return std::get<0>(test.param) + "_" + std::get<1>(test.param); });

TEST(BoundPruningTest, EveryBoundPrunesAndHyperplanePrunesMost) {
  const TestDataset& dataset = FindTestDataset("l2_embedding");
  const auto mean_examined = [&](const std::string& bound) {
    Random random = CreateSeededRandom();
    CheckedCollection collection(
        MakeVoronoiConfig(dataset, {{"bound", bound}, {"sketches", "false"}}));
    collection.Put(AssignIds(dataset.GenerateObjects(4000, random)));
    collection.Seal();
    size_t sum = 0;
    for (const std::string& query : dataset.GenerateObjects(50, random)) {
      collection.Search(query, {.k = 10});
      sum += collection.stats().examined;
    }
    return sum / 50;
  };
  const size_t hyperplane_examined = mean_examined("hyperplane");
  for (const char* bound : {"reduced", "sphere", "box"}) {
    EXPECT_THAT(mean_examined(bound),
                testing::AllOf(testing::Gt(hyperplane_examined), testing::Lt(3600)))
        << bound;
  }
}

}  // namespace
}  // namespace nearwell
