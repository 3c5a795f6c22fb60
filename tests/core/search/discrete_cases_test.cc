#include "core/runtime/sampling.h"
#include "tests/support/cases.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

class StringCasesTest : public CasesTest {
 protected:
  // Expects `a` and `b` to be `distance` apart in both directions, searching at that radius and
  // just below it.
  static void ExpectDistance(const std::string& a, const std::string& b, double distance,
                             const Options& options = {}) {
    SCOPED_TRACE(a.substr(0, 50) + " against " + b.substr(0, 50));
    CheckTailAndSealed(
        "edit", {{"a", a}, {"b", b}},
        [&](CheckedCollection& collection) {
          for (const std::string& query : {a, b}) {
            const HitList found = collection.Search(query, {.radius = distance});
            ASSERT_THAT(found, SizeIs(2));
            EXPECT_EQ(found[1].first, distance);
            EXPECT_EQ(collection.Search(query, {.k = 2}), found);
            EXPECT_THAT(collection.Search(query, {.radius = std::max(distance - 0.5, 0.0)}),
                        SizeIs(distance == 0 ? 2 : 1));
          }
        },
        options);
  }
};

TEST_P(StringCasesTest, CountsCodePointsAfterNfc) {
  ExpectDistance("中", "a", 1);
  ExpectDistance("😀", "a", 1);
  ExpectDistance("caf\u00e9", "cafe\u0301", 0);
  ExpectDistance("ca", "abc", 3);
  ExpectDistance("", "abc", 3);
}

TEST_P(StringCasesTest, HandlesLengthsNearWordSizes) {
  for (const size_t n : {14, 15, 30, 31, 32, 33, 62, 63, 64, 65, 128, 255, 511, 641}) {
    ExpectDistance("x" + std::string(n, 'a') + "y", std::string(n, 'a'), 2);
  }
}

TEST_P(StringCasesTest, HandlesMaximumLength) {
  std::string text;
  for (int i = 0; text.size() < 65'534; ++i) text += std::to_string(i);
  text.resize(65'534);
  ExpectDistance("x" + text + "y", text, 2);
  CheckTailAndSealed("edit", {}, [&](CheckedCollection& collection) {
    const auto snapshot = collection.collection().snapshot();
    EXPECT_TRUE(snapshot->space().Check(text + "éé").ok());
    EXPECT_THAT(snapshot->space().Check(text + "ééé"),
                IsInvalid("65537 code points; the limit is 65536"));
  });
}

TEST_P(StringCasesTest, CancelsSearchOfLongStrings) {
  std::vector<std::string> texts(4, std::string(5000, ' '));
  std::mt19937_64 random = CreateSeededRandom();
  for (std::string& text : texts) std::ranges::generate(text, [&] { return "ACGT"[random() % 4]; });
  CheckTailAndSealed("edit", AssignIds(texts), [&](CheckedCollection& collection) {
    std::array<Answer, 1> answer;
    EXPECT_THAT(SearchExecutor().Search(*collection.collection().snapshot(),
                                        std::array<std::string_view, 1>{texts[3]}, {.k = 4}, answer,
                                        [] { return absl::CancelledError("stop"); }),
                FailsWith(StatusCode::kCancelled, "stop"));
  });
}

// A query letter that no item contains forces each duplicate to be reranked from its original.
TEST_P(StringCasesTest, ChecksCancellationForEachLongDuplicate) {
  constexpr uint32_t kCopies = 32;
  CheckTailAndSealed("edit", AssignIds(std::vector(kCopies, std::string(5000, 'a'))),
                     [&](CheckedCollection& collection) {
                       std::string query;
                       for (int i = 0; i < 2500; ++i) query += "bé";
                       std::array<Answer, 1> answer;
                       uint32_t checkpoints = 0;
                       ValueOrThrow(SearchExecutor().Search(*collection.collection().snapshot(),
                                                            std::array<std::string_view, 1>{query},
                                                            {.k = kCopies}, answer, [&] {
                                                              ++checkpoints;
                                                              return OkStatus();
                                                            }));
                       EXPECT_GE(checkpoints, kCopies);
                     });
}

TEST_P(StringCasesTest, FoldsBothItemsAndQueries) {
  ExpectDistance("Łódź", "lodz", 3);
  ExpectDistance("Łódź", "lodz", 0, {{"fold_case", "true"}, {"fold_accents", "true"}});
  ExpectDistance("Éa", "Ea", 0, {{"fold_accents", "true"}});
  ExpectDistance("Éa", "ea", 1, {{"fold_case", "true"}});
  ExpectDistance("STRASSE", "Straße", 0, {{"fold_case", "true"}});
  ExpectDistance("が", "か", 1, {{"fold_accents", "true"}});
}

TEST_P(StringCasesTest, HandlesManyDuplicates) {
  Items items = AssignIds(std::vector<std::string>(100'000, "same"));
  items.emplace_back("other", "sane");
  CheckTailAndSealed("edit", items, [](CheckedCollection& collection) {
    EXPECT_THAT(collection.Search("same", {.radius = 0}), SizeIs(100'000));
    EXPECT_THAT(collection.Search("sane", {.k = 3}),
                ElementsAre(Pair(0, "other"), Pair(1, "0"), Pair(1, "1")));
  });
}

// Anagrams share a signature, and repetitions of one letter differ only in length.
TEST_P(StringCasesTest, DistinguishesDuplicatesFromSimilarStringsAcrossSegments) {
  const std::string prefix(40, 'x');
  const std::vector<std::string> distinct_texts = {
      "stone", "stone", "stone", "notes", "store", "aaa", "aaaa", prefix + "ab", prefix + "cd"};
  CheckedCollection collection({"test", "edit", GetParam(), {}});
  std::mt19937_64 random = CreateSeededRandom();
  for (const size_t count : {3000, 300, 1200}) {
    collection.Seal();
    std::vector<std::string> texts;
    while (texts.size() < count)
      texts.insert(texts.end(), 1 + random() % 60,
                   distinct_texts[random() % distinct_texts.size()]);
    collection.Put(AssignIds(texts, collection.items().size()));
  }
  collection.Delete({"0", "1", "10", "100", "1000", "3001"});
  for (const std::string& query : {prefix + "ad", prefix + "cd", {"stone"}, {"nötes"}, {"aaaaa"}}) {
    for (const uint32_t k : {1, 10, 40, 3000}) {
      EXPECT_EQ(collection.Search(query, {.k = k}), collection.BruteForce(query, {.k = k}))
          << query << k;
    }
  }
}

INSTANTIATE_CASES(StringCasesTest, "edit");

using BitCasesTest = CasesTest;

TEST_P(BitCasesTest, JaccardRadiusIsInclusive) {
  CheckTailAndSealed("jaccard", {{"seven of ten", std::string("\x7F\x00", 2)}},
                     [](CheckedCollection& collection) {
                       EXPECT_THAT(collection.Search("\xFF\x03", {.radius = 0.3}),
                                   ElementsAre(Pair(0.3, "seven of ten")));
                       EXPECT_THAT(collection.Search("\xFF\x03", {.radius = 0.2999999}), IsEmpty());
                     });
}

TEST_P(BitCasesTest, HandlesEmptyFingerprints) {
  const std::string empty(21, '\0');
  CheckTailAndSealed("jaccard", {{"empty", empty}, {"full", std::string(21, '\xFF')}},
                     [&](CheckedCollection& collection) {
                       EXPECT_THAT(collection.Search(empty, {.k = 2}),
                                   ElementsAre(Pair(0, "empty"), Pair(1, "full")));
                     });
}

INSTANTIATE_CASES(BitCasesTest, "jaccard");

}  // namespace
}  // namespace nearwell
