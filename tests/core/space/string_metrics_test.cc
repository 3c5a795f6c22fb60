// Tests the string metrics on published values, and on strings and radii that the oracle lacks.
#include <gmock/gmock.h>

#include "core/index/signature/partition_keys.h"
#include "core/runtime/sampling.h"
#include "core/space/simd_level.h"
#include "tests/support/cases.h"

namespace nearwell {
namespace {

std::shared_ptr<const Space> CreateStringSpace(const std::string& metric) {
  return ValueOrThrow(Schema::Create({"test", metric, "auto", {}})).fields[0].space;
}

TEST(StringMetricsTest, DamerauEditsBetweenASwappedPair) {
  const auto space = CreateStringSpace("damerau");
  EXPECT_EQ(space->Distance("form", "from"), 1);
  EXPECT_EQ(space->Distance("ca", "abc"), 2);
  EXPECT_EQ(space->Distance("", "año"), 3);
  EXPECT_THAT(std::string(space->Check(std::string(4097, 'a')).status().message()),
              testing::HasSubstr("the limit is 4096"));
}

TEST(StringMetricsTest, JaroWinklerHasThePublishedValues) {
  const auto space = CreateStringSpace("jaro_winkler");
  EXPECT_NEAR(space->Distance("MARTHA", "MARHTA"), 1 - 0.961, 5e-4);
  EXPECT_NEAR(space->Distance("DWAYNE", "DUANE"), 1 - 0.840, 5e-4);
  EXPECT_NEAR(space->Distance("DIXON", "DICKSONX"), 1 - 0.813, 5e-4);
  EXPECT_EQ(space->Distance("", ""), 0);
  EXPECT_EQ(space->Distance("", "a"), 1);
}

// In double, (6 / 12 + 6 / 10 + 6 / 6) / 3 exceeds 0.7.
TEST(StringMetricsTest, JaroWinklerDoesNotBoostASimilarityAtTheThreshold) {
  EXPECT_EQ(CreateStringSpace("jaro_winkler")->Distance("abcdefghijkl", "abcdefwxyz"), 0.3);
}

TEST(StringMetricsTest, JaroWinklerReachesNoIndexThatNeedsAMetric) {
  EXPECT_THAT(ListCompatibleIndexes("jaro_winkler"), testing::ElementsAre("scan", "signature"));
}

// The lengths cross 64, and the larger alphabet has more letters than there are symbols.
TEST(StringMetricsTest, LongStringsMatchTheReference) {
  Random random = CreateSeededRandom();
  for (const size_t letter_count : {3, 700}) {
    const auto generate_string = [&] {
      Random stem = CreateSeededRandom(random() % 25);
      std::vector<std::string> letters(20 + stem() % 80);
      for (std::string& letter : letters) {
        const size_t index = (random() % 12 == 0 ? random() : stem()) % letter_count;
        letter = {'\xE5', static_cast<char>(0x80 + index / 64),
                  static_cast<char>(0x80 + index % 64)};
      }
      for (size_t i = random() % 9; i + 1 < letters.size(); i += 1 + random() % 20)
        std::swap(letters[i], letters[i + 1]);
      return fmt::format("{}", fmt::join(letters, ""));
    };
    std::vector<std::string> strings(406);
    std::ranges::generate(strings, generate_string);
    for (const char* name : {"damerau_words", "jaro_winkler_words"}) {
      SCOPED_TRACE(name);
      const TestDataset& dataset = FindTestDataset(name);
      const auto space = CreateStringSpace(dataset.config.metric);
      for (size_t i = 1; i < strings.size(); ++i)
        ASSERT_NEAR(space->Distance(strings[i - 1], strings[i]),
                    dataset.distance(strings[i - 1], strings[i]), 1e-14);
      CheckedCollection collection({"test", dataset.config.metric, "signature", {}});
      collection.Put(AssignIds({strings.begin() + 6, strings.end()}));
      collection.Seal();
      collection.ExpectExact({strings.begin(), strings.begin() + 7});
    }
  }
}

std::string GenerateLetters(size_t length, size_t letter_count, Random& random) {
  std::string text(length, 'a');
  for (char& letter : text) letter = static_cast<char>('a' + random() % letter_count);
  return text;
}

// Returns `text` after each possible insertion, deletion, substitution and, if allowed, swap.
std::vector<std::string> ListSingleEdits(const std::string& text, char new_letter,
                                         bool allows_swaps) {
  std::vector<std::string> edits;
  for (size_t i = 0; i <= text.size(); ++i) {
    edits.push_back(std::string(text).insert(i, 1, new_letter));
    if (i == text.size()) break;
    edits.push_back(std::string(text).erase(i, 1));
    edits.push_back(std::string(text).replace(i, 1, 1, new_letter));
    if (allows_swaps && i > 0)
      edits.push_back(std::string(text).replace(i - 1, 2, {text[i], text[i - 1]}));
  }
  return edits;
}

// With distinct letters, no part of an edited string is intact by coincidence.
TEST(StringMetricsTest, PartitionProbesMatchEveryStringWithinTheRadius) {
  const auto is_matched = [](const PartitionQuery& query, const std::string& text) {
    PartitionProbes probes;
    AppendPartitionProbes(query, 0, INT_MAX, probes);
    const auto keys = ComputePartitionKeys(AsSpan<uint8_t>(text));
    return std::ranges::any_of(probes, [&](const PartitionProbe& probe) {
      const PartitionKey& key = keys[probe.part];
      return key.bucket_hash == probe.key.bucket_hash &&
             (probe.is_whole_bucket || key.cell == probe.key.cell) &&
             std::popcount(probe.key.signature & ~key.signature) <= probe.max_missing_bits &&
             std::popcount(key.signature & ~probe.key.signature) <= probe.max_extra_bits;
    });
  };
  for (const bool allows_swaps : {false, true}) {
    for (size_t length = 0; length <= 14; ++length) {
      const std::string query = std::string("abcdefghijklmn").substr(0, length);
      if (!PartitionQuery{AsSpan<uint8_t>(query), 0, allows_swaps}.is_supported()) continue;
      std::vector<std::string> texts = {query};
      for (int radius = 0; radius < kPartCount; ++radius) {
        for (size_t i = radius == 0 ? 0 : texts.size(); i-- > 0;) {
          texts.append_range(
              ListSingleEdits(texts[i], static_cast<char>('x' + radius), allows_swaps));
        }
        for (const std::string& text : texts) {
          ASSERT_TRUE(is_matched({AsSpan<uint8_t>(query), radius, allows_swaps}, text))
              << query << " and " << text << " at radius " << radius;
        }
      }
    }
  }
}

// The common prefix fills one bucket, so that a search falls back to the blocks. It also yields
// full batches of candidates.
TEST(StringMetricsTest, SmallRadiiMatchBruteForceWithDeletionsAndCommonPrefixes) {
  Random random = CreateSeededRandom();
  std::vector<std::string> strings(12'000);
  for (std::string& text : strings) {
    text = random() % 3 == 0 ? "commonprefix" + GenerateLetters(6 + random() % 2, 3, random)
                             : GenerateLetters(6 + random() % 4, 5, random);
  }
  for (const char* metric : {"edit", "damerau"}) {
    CheckedCollection collection({"test", metric, "signature", {}});
    collection.Put(AssignIds(strings));
    collection.Seal();
    collection.Delete({"0", "2", "4", "6"});
    for (const std::string& query : std::span(strings).first(7)) {
      for (const SearchParams& params : {SearchParams{.radius = 0},
                                         {.radius = 1.5},
                                         {.radius = 2},
                                         {.k = 3, .radius = 2},
                                         {.radius = 4}}) {
        ASSERT_EQ(collection.Search(query, params), collection.BruteForce(query, params))
            << metric << ", " << query << " at radius " << params.radius;
      }
    }
    collection.Search("abcdeab", {.radius = 1});
    EXPECT_EQ(collection.stats().blocks, 0);
    EXPECT_LT(collection.stats().distances, 50);
    collection.Search("commonprefixabcabc", {.radius = 2});
    EXPECT_GT(collection.stats().blocks, 0);
  }
}

// Each length has a block of bit planes, whose symbols take from 1 to 5 bits. The longest query is
// too long for the bit-sliced kernel.
TEST(StringMetricsTest, BitPlanesMatchBruteForceAtEverySimdLevel) {
  Random random = CreateSeededRandom();
  std::vector<std::string> strings(200, std::string(29, 'a'));
  for (const auto& [length, letter_count] : {std::pair{24, 2}, {33, 4}, {64, 20}}) {
    for (int i = 0; i < 300; ++i) strings.push_back(GenerateLetters(length, letter_count, random));
  }
  CheckedCollection collection({"test", "edit", "signature", {}});
  collection.Put(AssignIds(strings));
  collection.Seal();
  collection.Delete({"0", "250", "600"});
  const std::vector<std::string> queries = {
      strings[0], strings[250],          "z" + strings[601], strings.back().substr(3),
      "a",        std::string(2100, 'b')};
  for (const std::string& level : GetSupportedSimdLevels()) {
    SCOPED_TRACE(level);
    ValueOrThrow(SetSimdLevel(level));
    for (const std::string& query : queries) {
      for (const SearchParams& params : {SearchParams{.k = 10}, {.radius = 3}, {.radius = 12}})
        EXPECT_EQ(collection.Search(query, params), collection.BruteForce(query, params));
    }
  }
  ValueOrThrow(SetSimdLevel(GetSupportedSimdLevels().front()));
  collection.ExpectQuotaGuarantees({strings[700]});
}

}  // namespace
}  // namespace nearwell
