// Compares fused searches over mixed metrics, with missing fields and ties, with brute force.
#include <cmath>
#include <ranges>

#include "core/query/query_execution.h"
#include "core/runtime/sampling.h"
#include "core/search/packed_fields.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

constexpr std::array kFieldDatasets = {"cosine_embedding", "bm25",  "l2_lattice", "edit_words",
                                       "jaccard_short",    "tfidf", "weighted"};

class FusionTest : public testing::Test {
 protected:
  static CollectionConfig CreateFieldsConfig() {
    CollectionConfig config;
    config.name = "test";
    for (const char* name : kFieldDatasets) {
      const CollectionConfig& field = FindTestDataset(name).config;
      config.fields.push_back({name, field.metric, field.index, field.settings});
    }
    config.fields[2].index = "gnat";
    return config;
  }

  std::string GenerateObject(size_t field) {
    return FindTestDataset(kFieldDatasets[field]).generate_object(random_);
  }

  // The items have only the first `field_count` fields, and lack a fifth of those but the third.
  void Put(size_t count, size_t field_count = kFieldDatasets.size()) {
    Items items(count);
    for (auto& [id, packed] : items) {
      id = std::to_string(random_() % 4000);
      for (size_t field = 0; field < kFieldDatasets.size(); ++field) {
        const bool has_field = field < field_count && (field == 2 || random_() % 5 != 0);
        PackField(has_field ? FieldObject(GenerateObject(field)) : std::nullopt, packed);
      }
    }
    collection_.Put(items);
  }

  std::vector<Clause> GenerateClauses() {
    constexpr std::array kWeights = {1.0, 1.0, 0.1, 3.0, 0.0};
    std::vector<Clause> clauses(1 + random_() % 3);
    for (Clause& clause : clauses) {
      clause.field = random_() % kFieldDatasets.size();
      clause.object = ObjectBytes::Own(GenerateObject(clause.field));
      clause.weight = kWeights[random_() % (&clause == clauses.data() ? 4 : 5)];
      clause.missing_distance =
          random_() % 4 == 0
              ? 0.25
              : collection_.collection().schema().fields[clause.field].metric->missing_distance;
    }
    return clauses;
  }

  // Returns the distance of each item that passes the filter and has the field of `clause`.
  std::map<std::string, double> ComputeDistances(const Clause& clause,
                                                 const SearchOptions& options) {
    const std::shared_ptr<const Space> space =
        collection_.collection().snapshot()->spaces[clause.field];
    std::map<std::string, double> distances;
    for (const auto& [id, packed] : collection_.items()) {
      const FieldObject object = UnpackField(packed, clause.field);
      if (object && (options.filter.empty() || GetNumericAttribute(id) < filter_limit_))
        distances[id] = space->Distance(clause.object.view(), *object);
    }
    return distances;
  }

  // Returns every possible hit, in order.
  HitList FuseByBruteForce(std::span<const Clause> clauses, const SearchOptions& options) {
    std::map<std::string, double> totals;
    std::map<std::string, std::multiset<double>> scores;
    std::multiset<double> max_scores;
    for (const Clause& clause : clauses) {
      if (clause.weight == 0) continue;
      const std::map<std::string, double> distances = ComputeDistances(clause, options);
      const bool has_terms = std::string_view(kFieldDatasets[clause.field]) == "bm25" ||
                             std::string_view(kFieldDatasets[clause.field]) == "tfidf";
      HitList ranking;
      for (const std::string& id : std::views::keys(collection_.items())) {
        const auto entry = distances.find(id);
        totals[id] +=
            clause.weight * (entry == distances.end() ? clause.missing_distance : entry->second);
        if (entry == distances.end()) continue;
        if (!has_terms || entry->second < 1 ||
            (options.includes_unrelated && options.fusion == Fusion::kSum))
          ranking.emplace_back(entry->second, id);
      }
      std::ranges::sort(ranking);
      if (options.fusion != Fusion::kSum)
        ranking.resize(std::min<size_t>(ranking.size(), options.fusion_depth));
      for (double rank = 1; const auto& [distance, id] : ranking)
        scores[id].insert(clause.weight / (60 + rank++));
      max_scores.insert(clause.weight / 61);
    }
    const auto sum = [](const std::multiset<double>& terms) {
      return std::ranges::fold_left(terms, 0.0, std::plus());
    };
    HitList hits;
    for (const auto& [id, terms] : scores) {
      const double distance =
          options.fusion == Fusion::kSum ? totals[id] : 1 - sum(terms) / sum(max_scores);
      if (distance <= options.params.radius && distance < kInfinity)
        hits.emplace_back(distance, id);
    }
    std::ranges::sort(hits);
    return hits;
  }

  std::vector<HitList> SearchBatch(std::span<const std::vector<Clause>> batch,
                                   const SearchOptions& options) {
    Collection& collection = collection_.collection();
    const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
    std::vector<ResolvedQuery> queries;
    for (const std::vector<Clause>& clauses : batch)
      queries.push_back(
          ValueOrThrow(ResolvedQuery::FromClauses(clauses, collection.schema(), snapshot)));
    std::vector<HitList> hit_lists;
    IoCounters io;
    while (hit_lists.size() < queries.size()) {
      const SearchResults results =
          ValueOrThrow(ExecuteQueries(std::span(queries).subspan(hit_lists.size()), options,
                                      collection.filters(), executor_, absl::OkStatus, {}));
      answer_ = results.answers.back();
      for (const Answer& answer : results.answers) {
        HitList& hits = hit_lists.emplace_back();
        for (const Hit& hit : answer.hits)
          hits.emplace_back(hit.distance,
                            ValueOrThrow(results.snapshot->ReadId(hit.item, io)).bytes());
      }
    }
    return hit_lists;
  }
  HitList Search(const std::vector<Clause>& clauses, const SearchOptions& options) {
    return SearchBatch({&clauses, 1}, options).front();
  }

  static HitList Truncate(HitList hits, size_t k) {
    hits.resize(std::min(hits.size(), k));
    return hits;
  }

  void ExpectExact(SearchOptions options) {
    const std::vector<Clause> clauses = GenerateClauses();
    const HitList all_hits = FuseByBruteForce(clauses, options);
    for (const uint32_t k : {1, 150, 10}) {
      options.params.k = k;
      ASSERT_EQ(Search(clauses, options), Truncate(all_hits, k));
      ASSERT_FALSE(answer_.certain_radius);
    }
    for (size_t clause = 0; clause < clauses.size(); ++clause) {
      const std::map<std::string, double> distances = ComputeDistances(clauses[clause], options);
      for (size_t i = 0; i < answer_.hits.size(); ++i) {
        const auto entry = distances.find(all_hits[i].second);
        ASSERT_EQ(answer_.clause_distances[i * clauses.size() + clause],
                  entry == distances.end() ? kInfinity : entry->second);
      }
    }
    if (all_hits.empty()) return;
    options.includes_unrelated = true;
    options.params = {.radius = all_hits[random_() % std::min<size_t>(all_hits.size(), 400)].first};
    ASSERT_EQ(Search(clauses, options), FuseByBruteForce(clauses, options));
  }

  Random random_ = CreateSeededRandom();
  CheckedCollection collection_{CreateFieldsConfig()};
  SearchExecutor executor_;
  Answer answer_;
  double filter_limit_ = 0;
};

using FusionOracleTest = FusionTest;

TEST_F(FusionOracleTest, MatchesBruteForce) {
  Put(300, /*field_count=*/3);
  collection_.Seal();
  collection_.Reopen();
  for (int step = 0; step < 6 && !HasFailure(); ++step) {
    Put(step == 1 ? 3500 : 1 + random_() % 200);
    std::vector<std::string> ids(random_() % 200);
    for (std::string& id : ids) id = std::to_string(random_() % 4000);
    collection_.Delete(ids);
    if (step % 2 == 1) collection_.Seal();
    if (step == 4) collection_.Reopen();
    for (int round = 0; round < 12 && !HasFailure(); ++round) {
      SCOPED_TRACE(fmt::format("step {}, round {}", step, round));
      filter_limit_ = round % 2 == 0 ? 50'000 : 400;
      ExpectExact({.params = {},
                   .filter = round % 3 == 0 ? fmt::format("n < {}", filter_limit_) : "",
                   .fusion = round % 5 == 4 ? Fusion::kReciprocalRank : Fusion::kSum,
                   .fusion_depth = 30});
    }
  }
  collection_.ExpectSameItems();
}

TEST_F(FusionOracleTest, BatchMatchesBruteForce) {
  Put(1500);
  collection_.Seal();
  Put(100);
  filter_limit_ = 50'000;
  for (const Fusion fusion : {Fusion::kSum, Fusion::kReciprocalRank}) {
    for (const char* filter : {"", "n < 50000"}) {
      const SearchOptions options = {
          .params = {.k = 10}, .filter = filter, .fusion = fusion, .fusion_depth = 30};
      // Each query starts with the dense field, whose scan the batch shares.
      std::vector<std::vector<Clause>> batch(12);
      for (std::vector<Clause>& clauses : batch) {
        clauses = GenerateClauses();
        clauses.front().field = 0;
        clauses.front().object = ObjectBytes::Own(GenerateObject(0));
      }
      for (const auto& [clauses, hits] : std::views::zip(batch, SearchBatch(batch, options)))
        EXPECT_EQ(hits, Truncate(FuseByBruteForce(clauses, options), 10));
    }
  }
}

TEST_F(FusionTest, LargerQuotaIsNeverWorse) {
  Put(1000);
  collection_.Seal();
  for (int round = 0; round < 12; ++round) {
    const std::vector<Clause> clauses = GenerateClauses();
    SearchOptions options = {.params = {.k = 10}};
    const HitList all_hits = FuseByBruteForce(clauses, options);
    HitList previous;
    for (uint32_t& quota = options.params.quota = 1; quota < 100'000; quota += 1 + quota / 2) {
      SCOPED_TRACE(fmt::format("round {}, quota {}", round, quota));
      const HitList hits = Search(clauses, options);
      ASSERT_LE(answer_.stats.examined, quota);
      ASSERT_TRUE(std::ranges::includes(all_hits, hits));
      for (const auto& hit : Truncate(all_hits, 10)) {
        const bool is_certain = hit.first < answer_.certain_radius.value_or(kInfinity);
        ASSERT_TRUE(!is_certain || std::ranges::contains(hits, hit));
      }
      ASSERT_GE(hits.size(), previous.size());
      ASSERT_TRUE(
          std::equal(previous.begin(), previous.end(), hits.begin(), std::greater_equal<>()));
      previous = hits;
    }
    EXPECT_FALSE(answer_.certain_radius);
  }
}

}  // namespace
}  // namespace nearwell
