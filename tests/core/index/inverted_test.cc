#include "core/index/inverted/score_kernels.h"
#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "core/space/sparse/sparse_dot.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

TEST(ScoreKernelsTest, FindsKthLargestWeightAmongTiesAndZeros) {
  Random random = CreateSeededRandom();
  for (const std::string& level : GetSupportedSimdLevels() | std::views::reverse) {
    ValueOrThrow(SetSimdLevel(level));
    for (int trial = 0; trial < 100; ++trial) {
      const uint64_t value_count = uint64_t{1} << random() % 20;
      std::vector<Posting> documents(1 + random() % 1500);
      for (Posting& document : documents)
        document.weight = static_cast<float>(random() % value_count) / 7;
      const size_t k = 1 + random() % documents.size();
      const float actual = FindKthLargestWeight(documents, k);
      std::ranges::sort(documents, std::greater<>(), &Posting::weight);
      ASSERT_EQ(actual, documents[k - 1].weight) << level;
    }
  }
}

TEST(SparseDotUnitsTest, PreserveOrderAndOrdinaryInnerProducts) {
  double previous_metric = 1;
  for (int exponent = -300; exponent <= 300; ++exponent) {
    for (const double mantissa : {1.0, 4.0 / 3}) {
      const double reported = -std::ldexp(mantissa, exponent);
      const double metric = SparseDotToMetric(reported);
      ASSERT_GT(metric, 0);
      ASSERT_LE(metric, previous_metric);
      previous_metric = metric;
      ASSERT_NEAR(SparseDotFromMetric(metric), reported, exponent < -64 ? 0x1p-116 : 0);
    }
  }
  EXPECT_EQ(SparseDotFromMetric(SparseDotToMetric(-kInfinity)), -kInfinity);
}

// Some documents repeat a word up to 1,000 times, which makes more weights than there are codes.
std::string GenerateSkewedDocument(Random& random) {
  std::string text;
  for (uint64_t word_count = 1 + random() % 8; word_count > 0; --word_count) {
    const std::string word = fmt::format("w{} ", random() % (1 + random() % 200));
    for (uint64_t count = 1 + random() % (random() % 16 == 0 ? 1000 : 2); count > 0; --count)
      text += word;
  }
  return text;
}

// The first search reads documents and remembers their norms. The second uses postings.
TEST(PostingScorerTest, GivesTheDistancesOfTheDocuments) {
  for (const char* metric : {"tfidf", "bm25"}) {
    SCOPED_TRACE(metric);
    Random random = CreateSeededRandom();
    std::vector<std::string> texts(kWindowSize + 1000);
    for (std::string& text : texts) text = GenerateSkewedDocument(random);
    CheckedCollection collection(FindTestDataset(metric).config);
    collection.Put(AssignIds(texts));
    collection.Optimize();
    for (const std::string& query : {texts[0], std::string("w0 w3 w3 w90 w150")}) {
      const HitList expected = collection.BruteForce(query, {.k = 1000});
      EXPECT_EQ(collection.Search(query, {.k = 1000}), expected);
      EXPECT_EQ(collection.Search(query, {.k = 1000}), expected);
      // This changes the statistics.
      collection.Delete({expected.back().second});
    }
  }
}

}  // namespace
}  // namespace nearwell
