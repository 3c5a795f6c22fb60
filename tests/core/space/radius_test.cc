#include "core/space/radius.h"

#include "core/runtime/sampling.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

constexpr uint32_t kMaxDenominator = 65'536;

TEST(RadiusTest, RoundsOneMinusASimilarityToTheExactRatio) {
  std::mt19937_64 random = CreateSeededRandom();
  for (int trial = 0; trial < 100'000; ++trial) {
    const uint64_t denominator = 1 + random() % (trial % 2 == 0 ? 100 : kMaxDenominator);
    const auto union_size = static_cast<double>(denominator);
    const auto shared = static_cast<double>(random() % (denominator + 1));
    const double expected = (union_size - shared) / union_size;
    ASSERT_EQ(RoundToFraction(1 - shared / union_size, kMaxDenominator), expected);
    ASSERT_EQ(RoundToFraction(expected + 9e-13, kMaxDenominator), expected);
    ASSERT_EQ(RoundToFraction(expected + 2e-12, kMaxDenominator), expected + 2e-12);
  }
}

TEST(RadiusTest, RoundsOnlyToTheGivenDenominators) {
  EXPECT_EQ(RoundToFraction((1 - 0.8) * 10, 1), 2);
  EXPECT_EQ(RoundToFraction(1 - 0.8, 1), 1 - 0.8);
  EXPECT_EQ(RoundToFraction(1e-13, 0), 1e-13);
  EXPECT_EQ(RoundToFraction(INFINITY, kMaxDenominator), INFINITY);
}

}  // namespace
}  // namespace nearwell
