#include "core/runtime/sampling.h"
#include "core/space/bits/bit_quantizer.h"
#include "core/space/simd_level.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

class BitSketchTest : public testing::Test {
 protected:
  void TearDown() override { ValueOrThrow(SetSimdLevel(GetSupportedSimdLevels().front())); }

  // Each bit is set with probability `eighths` / 8.
  std::string GenerateBits(size_t byte_count, uint64_t eighths) {
    std::string bits(byte_count, '\0');
    for (char& byte : bits) {
      for (int i = 0; i < 8; ++i)
        byte = static_cast<char>(byte << 1 | (random_() % 8 < eighths ? 1 : 0));
    }
    return bits;
  }

  // Checks a random range of `block`, with a limit at or just below the distance of one of
  // `objects`.
  void CheckFilter(const BitBlock& block, Objects objects, std::string_view query) {
    std::vector<uint16_t> query_bits;
    for (size_t i = 0; i < 8 * query.size(); ++i) {
      if ((query[i / 8] >> i % 8 & 1) != 0) query_bits.push_back(static_cast<uint16_t>(i));
    }
    const auto begin = static_cast<uint32_t>(random_() % objects.size() / 2);
    const auto end = static_cast<uint32_t>(objects.size() - random_() % objects.size() / 2);
    const uint32_t distance = CountDifferences(query, objects[random_() % objects.size()]);
    const uint32_t limit = distance - std::min<uint32_t>(distance, random_() % 2);
    std::vector<std::pair<uint32_t, uint32_t>> expected;
    for (uint32_t i = begin; i < end; ++i) {
      if (const uint32_t count = CountDifferences(query, objects[i]); count <= limit)
        expected.emplace_back(i, count);
    }
    for (const std::string& level : GetSupportedSimdLevels()) {
      ValueOrThrow(SetSimdLevel(level));
      std::vector<SumCandidate> candidates(objects.size());
      candidates.resize(
          FilterBits(block.sketches, begin, end, query_bits, limit, candidates.data()));
      std::vector<std::pair<uint32_t, uint32_t>> actual;
      actual.reserve(candidates.size());
      for (const auto [position, count] : candidates) actual.emplace_back(position, count);
      ASSERT_EQ(actual, expected) << level;
    }
  }

  Random random_ = CreateSeededRandom();
};

TEST_F(BitSketchTest, FilterEqualsBruteForceForEveryShapeAndDensity) {
  constexpr std::array<std::pair<uint32_t, uint32_t>, 7> kShapes = {
      {{1, 1}, {1, 700}, {8, 3584}, {21, 65}, {32, 1025}, {256, 513}, {8192, 20}}};
  for (const auto& [byte_count, item_count] : kShapes) {
    SCOPED_TRACE(fmt::format("{} items of {} bytes", item_count, byte_count));
    std::vector<std::string> items(item_count);
    for (std::string& item : items) item = GenerateBits(byte_count, random_() % 9);
    const std::vector<std::string_view> objects(std::from_range, items);
    const std::string bytes = BitQuantizer(BitMetric::kHamming, {byte_count, (byte_count + 7) / 8})
                                  .EncodeBlock(objects, {});
    const BitBlock block(Block{bytes, 0, 0, item_count, nullptr, nullptr, nullptr});
    for (uint64_t i = 0; i < 27; ++i) CheckFilter(block, objects, GenerateBits(byte_count, i % 9));
  }
}

TEST_F(BitSketchTest, FoldsOnlyIfMemoryIsShort) {
  const TestDataset& dataset = FindTestDataset("jaccard_sparse");
  const Items items = AssignIds(dataset.GenerateObjects(9000, random_));
  for (const size_t mebibytes : {4, 256}) {
    CheckedCollection collection(dataset.config, mebibytes << 20);
    collection.Put(items);
    collection.Optimize();
    const auto snapshot = collection.collection().snapshot();
    EXPECT_EQ(dynamic_cast<const BitQuantizer&>(*snapshot->GetField(0).quantizer).folds(),
              mebibytes == 4);
    collection.ExpectExact(dataset.GenerateObjects(3, random_));
  }
}

// The queries have more set bits than a scorer keeps lists of.
TEST_F(BitSketchTest, SearchesBatchOfLongDenseFingerprints) {
  std::vector<std::string> objects(24);
  for (std::string& object : objects) object = GenerateBits(8192, 7);
  CheckedCollection collection(FindTestDataset("hamming_dense").config);
  collection.Put(AssignIds(objects));
  const std::vector<HitList> answers = collection.Search(objects, {.k = 3});
  for (size_t i = 0; i < objects.size(); ++i)
    EXPECT_EQ(answers[i], collection.BruteForce(objects[i], {.k = 3}));
}

}  // namespace
}  // namespace nearwell
