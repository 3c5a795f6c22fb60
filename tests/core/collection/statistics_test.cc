// Checks that text distances depend only on the live items, whatever the history of writes.
#include <cmath>
#include <ranges>
#include <sstream>

#include "core/runtime/sampling.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using WordCounts = std::map<std::string, double>;

WordCounts CountWords(const std::string& text) {
  WordCounts counts;
  std::istringstream words(text);
  for (std::string word; words >> word;) ++counts[word];
  return counts;
}

// Computes the documented formulas, and shares no code with the server.
class ReferenceCorpus {
 public:
  explicit ReferenceCorpus(const std::map<std::string, std::string>& items)
      : document_count_(static_cast<double>(items.size())) {
    for (const std::string& text : std::views::values(items)) {
      for (const auto& [word, count] : CountWords(text)) {
        ++frequencies_[word];
        mean_length_ += count / document_count_;
      }
    }
  }

  double ComputeBm25(const WordCounts& query, WordCounts document) const {
    double length = 0;
    for (const double count : std::views::values(document)) length += count;
    double score = 0;
    double max_score = 0;
    for (const auto& [word, count] : query) {
      if (!frequencies_.contains(word)) continue;
      const double n = frequencies_.at(word);
      const double weight = count * std::log(1 + (document_count_ - n + 0.5) / (n + 0.5));
      score +=
          weight * document[word] / (document[word] + 1.2 * (0.25 + 0.75 * length / mean_length_));
      max_score += weight;
    }
    return score == 0 ? 1 : 1 - score / max_score;
  }

  double ComputeTfIdf(WordCounts query, WordCounts document) const {
    for (WordCounts* const counts : {&query, &document}) {
      double squared_norm = 0;
      for (auto& [word, weight] : *counts) {
        weight *= std::log((document_count_ + 1) /
                           (frequencies_.contains(word) ? frequencies_.at(word) : 1));
        squared_norm += weight * weight;
      }
      for (double& weight : std::views::values(*counts)) weight /= std::sqrt(squared_norm);
    }
    double cosine = 0;
    for (const auto& [word, weight] : query) cosine += weight * document[word];
    return 1 - cosine;
  }

 private:
  double document_count_;
  double mean_length_ = 0;
  WordCounts frequencies_;
};

// The parameter is a metric and an index.
class StatisticsTest : public testing::TestWithParam<std::pair<std::string, std::string>> {
 protected:
  // Word frequencies are skewed, and `topic` moves the vocabulary and the length.
  std::string GenerateText(uint64_t topic) {
    if (GetParam().first == "morph") return FindTestDataset("morph").generate_object(random_);
    std::string text;
    for (size_t remaining = 1 + random_() % (6 + 4 * topic); remaining > 0; --remaining)
      text += fmt::format("w{} ", 3 * topic + random_() % (2U << random_() % 10));
    return text;
  }

  void Put(size_t count, uint64_t topic, uint64_t id_count) {
    Items items(count);
    for (auto& item : items) item = {std::to_string(random_() % id_count), GenerateText(topic)};
    collection_.Put(items);
  }

  void ExpectReferenceDistances(const std::string& query) {
    const HitList hits = collection_.Search(query, {.k = 20});
    if (GetParam().first == "morph") {
      CheckedCollection fresh({"test", "morph", "scan", {}});
      fresh.Put({std::from_range, collection_.items()});
      ASSERT_EQ(hits, fresh.Search(query, {.k = 20}));
      return;
    }
    const ReferenceCorpus corpus(collection_.items());
    for (const auto& [distance, id] : hits) {
      const WordCounts document = CountWords(collection_.items().at(id));
      ASSERT_NEAR(distance,
                  GetParam().first == "bm25" ? corpus.ComputeBm25(CountWords(query), document)
                                             : corpus.ComputeTfIdf(CountWords(query), document),
                  1e-12);
    }
  }

  Random random_ = CreateSeededRandom();
  CheckedCollection collection_{{"test", GetParam().first, GetParam().second, {}}};
};

TEST_P(StatisticsTest, MatchIndependentComputationAfterEveryOperation) {
  constexpr uint64_t kIdCount = 1200;
  Put(700, 0, kIdCount);
  collection_.Seal();
  for (uint64_t step = 0; step < 18 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    std::vector<std::string> ids(1 + random_() % (step % 6 == 4 ? 400 : 3));
    for (std::string& id : ids) id = std::to_string(random_() % kIdCount);
    step % 2 == 0 ? collection_.Delete(ids) : Put(step % 6 == 1 ? 250 : 2, step / 2, kIdCount);
    if (step % 7 == 3) collection_.Seal();
    if (step % 5 == 2) collection_.Reopen();
    const std::string query = GenerateText(random_() % (1 + step / 2));
    ExpectReferenceDistances(query);
    collection_.ExpectExact({query});
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, StatisticsTest,
    testing::ValuesIn(std::vector<StatisticsTest::ParamType>{{"bm25", "inverted"},
                                                             {"tfidf", "inverted"},
                                                             {"tfidf", "list_of_clusters"},
                                                             {"morph", "inverted"}}),
    [](const auto& test) { return test.param.first + "_" + test.param.second; });

using PostingsOracleTest = StatisticsTest;

// The segment has several windows, and its postings predate statistics that keep changing.
TEST_P(PostingsOracleTest, PrunesOnlyItemsThatAreNotHits) {
  Put(40'000, 2, 1'000'000);
  collection_.Seal();
  for (const auto& [count, topic] : {std::pair(0, 0), {1, 2}, {30, 9}, {4000, 0}, {3000, 12}}) {
    Put(count, topic, 1'000'000);
    collection_.ExpectExact({GenerateText(0), GenerateText(1), GenerateText(2), GenerateText(12)});
  }
  collection_.Search("w500 w7", {.k = 10});
  EXPECT_LT(collection_.stats().distances, collection_.items().size() / 20);
}

INSTANTIATE_TEST_SUITE_P(All, PostingsOracleTest,
                         testing::ValuesIn(std::vector<StatisticsTest::ParamType>{
                             {"bm25", "inverted"}, {"tfidf", "inverted"}}),
                         [](const auto& test) { return test.param.first; });

// A document of words that nearly all others have has a tiny norm, which the index bounds loosely.
TEST(TfIdfNormTest, FindsHitsBehindLooselyBoundedDocuments) {
  CheckedCollection collection({"test", "tfidf", "inverted", {}});
  std::vector<std::string> texts(300, "common");
  for (int i = 1; i < 40; ++i)
    texts.push_back(fmt::format("common rare other{} other{}", i, i / 2));
  collection.Put(AssignIds(texts));
  collection.Seal();
  collection.ExpectExact({"common rare"});
}

}  // namespace
}  // namespace nearwell
