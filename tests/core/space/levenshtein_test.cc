#include "core/space/text/levenshtein.h"

#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "core/space/text/bit_sliced.h"
#include "tests/support/test_dataset.h"
#include "tests/support/testing.h"

namespace nearwell {
namespace {

using Bytes = std::vector<uint8_t>;

Bytes ApplyRandomEdits(Bytes text, size_t edit_count, Random& random) {
  for (; edit_count > 0; --edit_count) {
    const auto position = text.begin() + static_cast<ptrdiff_t>(random() % (text.size() + 1));
    if (position == text.end() || random() % 2 == 0) {
      text.insert(position, static_cast<uint8_t>(random() % 4));
    } else {
      text.erase(position);
    }
  }
  return text;
}

Bytes GenerateText(size_t length, Random& random) {
  Bytes text(length);
  for (uint8_t& symbol : text) symbol = static_cast<uint8_t>(random() % 4);
  return text;
}

TEST(LevenshteinTest, BandedDistanceIsExactWithinLimitAndExceedsItOtherwise) {
  Random random = CreateSeededRandom();
  for (int round = 0; round < 1500; ++round) {
    const Bytes a = GenerateText(random() % 400, random);
    const Bytes b = ApplyRandomEdits(a, random() % (round % 2 == 0 ? 12 : 300), random);
    const auto distance = static_cast<uint32_t>(ReferenceLevenshtein(a, b));
    for (const uint32_t limit :
         {0U, distance / 2, distance - 1, distance, distance + 1, UINT32_MAX}) {
      if (distance <= limit) {
        ASSERT_EQ(Levenshtein(a, b, limit), distance) << "limit " << limit;
      } else {
        ASSERT_GT(Levenshtein(a, b, limit), limit);
      }
    }
  }
}

TEST(LevenshteinTest, BatchMatchesReferenceAtEverySimdLevel) {
  Random random = CreateSeededRandom();
  for (const std::string& level : GetSupportedSimdLevels()) {
    ValueOrThrow(SetSimdLevel(level));
    for (int round = 0; round < 150; ++round) {
      LaneBatch batch;
      batch.width = 16U << round % 3;
      batch.count = 1 + random() % (LaneBatch::kTileBytes / batch.width);
      const size_t max_length = batch.width == 64 ? LaneBatch::kMaxStringLength : batch.width;
      const Bytes query = GenerateText(random() % (2 * max_length + 1), random);
      std::vector<Bytes> strings;
      for (size_t lane = 0; lane < batch.count; ++lane) {
        Bytes& string = strings.emplace_back(ApplyRandomEdits(query, random() % 9, random));
        string.resize(random() % 4 == 0 ? max_length : random() % (max_length + 1));
        batch.lengths[lane] = static_cast<uint32_t>(string.size());
        for (size_t i = 0; i < string.size(); ++i) {
          batch.tiles[i / batch.width][lane * batch.width + i % batch.width] = string[i];
        }
      }
      std::array<uint32_t, LaneBatch::kMaxLanes> distances{};
      Levenshtein(query, batch, distances);
      for (size_t lane = 0; lane < batch.count; ++lane) {
        ASSERT_EQ(distances[lane], ReferenceLevenshtein(query, strings[lane])) << level;
      }
    }
  }
  ValueOrThrow(SetSimdLevel(GetSupportedSimdLevels().front()));
}

// The rounds vary the number of symbols, the spread of the lengths, and whether `limit` binds.
TEST(LevenshteinTest, BitSlicedMatchesEqualReferenceAtEverySimdLevel) {
  Random random = CreateSeededRandom();
  for (const std::string& level : GetSupportedSimdLevels()) {
    ValueOrThrow(SetSimdLevel(level));
    for (int round = 0; round < 210; ++round) {
      Bytes query = GenerateText(random() % (round % 7 == 0 ? 100 : 20), random);
      if (round % 3 == 0) std::ranges::generate(query, std::ref(random));
      const auto max_difference = static_cast<uint32_t>(random() % 20);
      const uint32_t limit = round % 5 == 0 ? UINT32_MAX : max_difference;
      const auto generate_length = [&] {
        return std::max<size_t>(query.size() + random() % (2 * max_difference + 1),
                                max_difference) -
               max_difference;
      };
      const size_t shared_length = generate_length();

      BitSlicedBatch batch;
      batch.count = round % 4 == 0 ? kMaxSlicedStrings : 1 + random() % 200;
      Bytes symbols;
      std::vector<std::pair<uint32_t, uint32_t>> expected;
      for (uint32_t i = 0; i < batch.count; ++i) {
        Bytes string = ApplyRandomEdits(query, random() % 20, random);
        string.resize(round % 2 == 0 ? shared_length : generate_length());
        if (!string.empty()) string[random() % string.size()] ^= 1U << random() % 8;
        batch.offsets[i] = static_cast<uint32_t>(symbols.size());
        batch.lengths[i] = static_cast<uint32_t>(string.size());
        symbols.append_range(string);
        const auto distance = static_cast<uint32_t>(ReferenceLevenshtein(query, string));
        if (distance <= limit) expected.emplace_back(i, distance);
      }
      symbols.resize(symbols.size() + 16);
      batch.symbols = Symbols(symbols).first(symbols.size() - 16);

      SlicedMatches matches;
      std::vector<std::pair<uint32_t, uint32_t>> actual;
      for (const auto [index, distance] :
           std::span(matches).first(FindMatches(query, batch, limit, matches))) {
        actual.emplace_back(index, distance);
      }
      ASSERT_EQ(actual, expected) << level << ", round " << round;
    }
  }
  ValueOrThrow(SetSimdLevel(GetSupportedSimdLevels().front()));
}

}  // namespace
}  // namespace nearwell
