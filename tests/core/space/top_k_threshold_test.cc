#include "core/space/top_k_threshold.h"

#include <gtest/gtest.h>

#include "base/spread_sort.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

// Returns value streams whose distributions suit equal-width buckets, and some that do not.
std::vector<std::vector<double>> GenerateStreams() {
  std::mt19937_64 random = CreateSeededRandom();
  std::uniform_real_distribution<double> unit;
  std::vector<std::vector<double>> streams(8);
  for (int i = 0; i < 5000; ++i) {
    const double x = unit(random);
    const std::array values = {x,
                               -x,
                               std::floor(6 * x),
                               7.0,
                               5000.0 - i,
                               std::exp(600 * x - 300),
                               i % 97 == 0 ? 1e140 : x,
                               std::floor(3 * x) * 5e-324};
    for (size_t shape = 0; shape < values.size(); ++shape) streams[shape].push_back(values[shape]);
  }
  return streams;
}

TEST(TopKThresholdTest, IsTightUpperBoundOnKthValue) {
  TopKThreshold threshold;
  for (const std::vector<double>& stream : GenerateStreams()) {
    for (const size_t k : {1, 32, 33, 100, 1000}) {
      threshold.Reset(k);
      std::vector<double> seen;
      for (const double value : stream) {
        threshold.Add(value);
        seen.insert(std::ranges::upper_bound(seen, value), value);
        if (seen.size() < k) {
          ASSERT_EQ(threshold.kth(), kInfinity);
          continue;
        }
        ASSERT_GE(threshold.kth(), seen[k - 1]) << k;
        ASSERT_LE(threshold.kth(), seen[k <= 32 ? k - 1 : std::min(3 * k, seen.size() - 1)]) << k;
      }
    }
  }
}

TEST(TopKThresholdTest, IsExactForFewDistinctIntegers) {
  const std::vector<double> stream = GenerateStreams()[2];
  TopKThreshold threshold;
  threshold.Reset(1000);
  for (const double value : stream) threshold.Add(value);
  EXPECT_EQ(threshold.kth(), SelectNthSmallest(stream, 999));
}

TEST(SpreadSortTest, MatchesComparisonSort) {
  for (std::vector<double> stream : GenerateStreams()) {
    for (const size_t size : {5000, 100, 25, 3, 0}) {
      stream.resize(size);
      std::vector<double> actual = stream;
      std::vector<double> expected = stream;
      SpreadSort(std::span(actual));
      std::ranges::sort(expected);
      ASSERT_EQ(actual, expected);
    }
  }
}

TEST(SpreadSortTest, SortsKeysThatRoundToSameDouble) {
  std::vector<uint64_t> keys;
  for (const uint32_t low : SampleIndices(100, 100)) keys.push_back(UINT64_MAX - low);
  SpreadSort(std::span(keys));
  EXPECT_TRUE(std::ranges::is_sorted(keys));
}

}  // namespace
}  // namespace nearwell
