// Batches of vector queries that are large enough to share dense products, copies of blocks,
// estimated radii and reranking.
#include <absl/cleanup/cleanup.h>

#include <ranges>

#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "tests/support/cases.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

void ExpectExactBatch(CheckedCollection& collection, const std::vector<std::string>& queries,
                      const std::vector<std::string>& simd_levels) {
  const absl::Cleanup restore_level = [] {
    SetSimdLevel(GetSupportedSimdLevels().front()).IgnoreError();
  };
  std::vector<HitList> all_hits;
  all_hits.reserve(queries.size());
  for (const std::string& query : queries) all_hits.push_back(collection.BruteForce(query, {}));
  const double radius = all_hits.front().at(200).first;
  for (const std::string& level : simd_levels) {
    ValueOrThrow(SetSimdLevel(level));
    for (const SearchParams& params : {SearchParams{.k = 40}, SearchParams{.k = 260},
                                       SearchParams{260, radius}, SearchParams{.radius = radius}}) {
      const std::vector<HitList> found = collection.Search(queries, params);
      for (size_t i = 0; i < queries.size(); ++i) {
        const auto expected =
            all_hits[i] | std::views::take(params.k) |
            std::views::take_while([&](const auto& hit) { return hit.first <= params.radius; });
        ASSERT_EQ(found[i], HitList(std::from_range, expected))
            << level << ", k " << params.k << ", radius " << params.radius << ", query " << i;
      }
    }
  }
}

class VectorBatchTest : public testing::TestWithParam<const char*> {};

TEST_P(VectorBatchTest, MatchesBruteForce) {
  const TestDataset& dataset = FindTestDataset(GetParam());
  Random random = CreateSeededRandom();
  CheckedCollection collection(dataset.config);
  collection.Put(AssignIds(dataset.GenerateObjects(2500, random)));
  collection.Seal();
  collection.Put(AssignIds(dataset.GenerateObjects(300, random), 2400));
  const std::vector<std::string> queries = dataset.GenerateObjects(67, random);
  ExpectExactBatch(collection, queries, GetSupportedSimdLevels());

  collection.SetFilter("n < 40000",
                       [](const std::string& id) { return GetNumericAttribute(id) < 40'000; });
  ExpectExactBatch(collection, queries, {GetSupportedSimdLevels().front()});
}

INSTANTIATE_TEST_SUITE_P(All, VectorBatchTest,
                         testing::Values("l2_embedding", "l2_tight", "l2_unsketched", "l2_corners",
                                         "l2_corners_2_bits", "l2_outliers_projected",
                                         "l2_heavy_tails_4_bits", "l2_float16", "cosine_embedding",
                                         "cosine_lattice", "dot_embedding_4_bits", "correlated"),
                         [](const auto& test) { return test.param; });

class EstimatedRadiusTest : public CasesTest {};

// Each cluster is a run of slots, so the sample has most of some clusters and none of others. The
// radius of a query near one of the former contains fewer than k items.
TEST_P(EstimatedRadiusTest, StaysExactWhenSampleIsBiased) {
  constexpr size_t kClusterCount = 32;
  constexpr size_t kClusterSize = 80;
  Random random = CreateSeededRandom();
  std::normal_distribution<float> noise(0, 0.01F);
  std::vector<std::string> objects;
  std::vector<std::string> queries;
  for (size_t i = 0; i < kClusterCount * kClusterSize; ++i) {
    std::vector<float> values(kClusterCount);
    for (float& value : values) value = noise(random);
    values[i / kClusterSize] = 1;
    objects.emplace_back(AsBytes(values));
    if (i % kClusterSize == 0) queries.push_back(objects.back());
  }
  CheckTailAndSealed("l2", AssignIds(objects), [&](CheckedCollection& collection) {
    ExpectExactBatch(collection, queries, {GetSupportedSimdLevels().front()});
  });
}

INSTANTIATE_CASES(EstimatedRadiusTest, "l2");

}  // namespace
}  // namespace nearwell
