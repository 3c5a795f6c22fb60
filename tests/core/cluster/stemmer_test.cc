#include "core/cluster/stemmer.h"

#include "tests/support/clustering_helpers.h"

namespace nearwell {
namespace {

using testing::Each;
using testing::ElementsAre;

// Returns a synthetic vocabulary in which every stem takes the same suffixes.
std::vector<std::string> MakeVocabulary() {
  std::vector<std::string> words;
  for (const char* stem :
       {"bralk", "dovent", "gurmil", "kespar", "molzun", "pirand", "tuvash", "жирав"}) {
    for (const char* suffix : {"a", "os", "ite", "undo"})
      words.push_back(std::string(stem) + suffix);
  }
  return words;
}

class StemmerTest : public testing::Test {
 protected:
  StemmerTest() { collection_.Put(AssignIds(MakeVocabulary())); }

  std::vector<std::string> StemWords(const std::vector<std::string>& words) {
    std::vector<std::string> stems;
    ValueOrThrow(Stem(std::vector<std::string_view>(std::from_range, words),
                      ItemOrdinalMap(collection_.GetFilteredSnapshot()),
                      GetDefaultClassRadius(collection_.GetFilteredSnapshot()->space()),
                      collection_.collection().resources(), CreateTaskContext(collection_),
                      [&](std::string_view word, std::string_view stem) {
                        EXPECT_EQ(word, words[stems.size()]);
                        stems.emplace_back(stem);
                        return OkStatus();
                      }));
    return stems;
  }

  CheckedCollection collection_{{"test", "morph", "auto", {}}};
};

TEST_F(StemmerTest, MapsEachWordToTheShortestOfItsClass) {
  const std::vector<std::string> words = MakeVocabulary();
  std::vector<std::string> expected;
  for (size_t i = 0; i < words.size(); ++i) expected.push_back(words[i / 4 * 4]);
  EXPECT_EQ(StemWords(words), expected);
  collection_.Seal();
  collection_.Reopen();
  EXPECT_EQ(StemWords(words), expected);
  EXPECT_THAT(StemWords({words[7]}), ElementsAre("doventa"));
}

TEST_F(StemmerTest, StemsMisspelledAndUnseenWords) {
  EXPECT_THAT(StemWords({"DOVÉNTOS", "oventite", "odventite", "dovxntundo", "ddoventos",
                         "doventesques", "xovenxundo"}),
              Each("doventa"));
  EXPECT_THAT(StemWords({"ижравos", "quixotic", ""}), ElementsAre("жиравa", "quixotic", ""));
}

TEST_F(StemmerTest, IgnoresDeletedWords) {
  collection_.Seal();
  EXPECT_THAT(StemWords({"xralkos"}), ElementsAre("bralka"));
  collection_.Delete({"0"});
  EXPECT_THAT(StemWords({"xralkos", "bralka"}), Each("bralkos"));
  collection_.Delete({"1", "2", "3"});
  EXPECT_THAT(StemWords({"xralkos"}), ElementsAre("xralkos"));
}

double ComputeMorphDistance(const Options& options, const std::string& a, const std::string& b) {
  return ValueOrThrow(Schema::Create({"test", "morph", "auto", {options, {}, {}}}))
      .fields[0]
      .space->Distance(a, b);
}

TEST(MorphTest, AppliesWeightOfEachFeatureFamily) {
  const auto enable_only = [](const std::string& family) {
    Options options = {{"prefix_weight", "0"}, {"qgram_weight", "0"}, {"swap_weight", "0"}};
    options[family] = "1";
    return options;
  };
  EXPECT_EQ(ComputeMorphDistance(enable_only("prefix_weight"), "planet", "lpanet"), 1);
  EXPECT_EQ(ComputeMorphDistance(enable_only("swap_weight"), "planet", "lpanet"), 0);
  EXPECT_LT(ComputeMorphDistance(enable_only("qgram_weight"), "planet", "lanet"), 0.5);
  EXPECT_EQ(ComputeMorphDistance({}, "Éclair", "eclair"), 0);
}

TEST(MorphTest, RejectsZeroWeightsAndOverlongWords) {
  const Options zero_weights = {
      {"prefix_weight", "0"}, {"qgram_weight", "0"}, {"swap_weight", "0"}};
  EXPECT_THAT(Schema::Create({"test", "morph", "auto", {zero_weights, {}, {}}}),
              IsInvalid("all 0"));
  EXPECT_THAT(ValueOrThrow(Schema::Create({"test", "morph", "auto", {}}))
                  .fields[0]
                  .space->Check(std::string(257, 'a')),
              IsInvalid("the limit is 256"));
}

}  // namespace
}  // namespace nearwell
