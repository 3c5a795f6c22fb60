// Tests what the oracle suite cannot detect: that the indexes prune, and honour their options.
#include "core/runtime/sampling.h"
#include "core/search/profile.h"
#include "core/search/recall.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using testing::Contains;
using testing::Pair;

class IndexTest : public testing::Test {
 protected:
  const Index& Build(const std::string& dataset, const std::string& index, size_t item_count,
                     const Options& options = {}) {
    dataset_ = &FindTestDataset(dataset);
    collection_.emplace(
        CollectionConfig{"test", dataset_->config.metric, index, {options, {}, {}}});
    collection_->Put(AssignIds(dataset_->GenerateObjects(item_count, random_)));
    collection_->Seal();
    return *collection_->collection().snapshot()->segments.front().segment->fields[0].index;
  }

  double MeasureExaminedFraction() {
    double examined = 0;
    for (const std::string& query : dataset_->GenerateObjects(20, random_)) {
      EXPECT_EQ(collection_->Search(query, {.k = 5}), collection_->BruteForce(query, {.k = 5}));
      examined += collection_->stats().examined;
    }
    return examined / 20 / static_cast<double>(collection_->items().size());
  }

  Random random_ = CreateSeededRandom();
  const TestDataset* dataset_ = nullptr;
  std::optional<CheckedCollection> collection_;
};

TEST_F(IndexTest, GeneralIndexesPruneByDistancesAlone) {
  for (const char* index : {"list_of_clusters", "gnat", "split_gnat"}) {
    Build("l1_plane", index, 20'000);
    EXPECT_LT(MeasureExaminedFraction(), 0.15) << index;
  }
}

TEST_F(IndexTest, StaysExactWithExtremeOptions) {
  const std::vector<std::pair<std::string, Options>> configurations = {
      {"gnat", {{"arity", "2"}, {"leaf_size", "1"}}},
      {"gnat", {{"arity", "256"}, {"leaf_size", "1"}}},
      {"split_gnat", {{"hard_fraction", "0"}, {"leaf_size", "3"}}},
      {"split_gnat", {{"hard_fraction", "1"}, {"cutting_radius", "0"}, {"hard_arity", "5"}}},
      {"list_of_clusters", {{"zone_size", "2"}, {"centres", "random"}}},
      {"list_of_clusters", {{"zone_size", "100000"}}}};
  for (const char* dataset : {"edit_words", "l1_lattice", "l2_outliers"}) {
    for (const auto& [index, options] : configurations) {
      SCOPED_TRACE(fmt::format("{} {} {}", dataset, index, options.begin()->second));
      Build(dataset, index, 1500, options);
      collection_->ExpectExact(dataset_->GenerateObjects(4, random_));
    }
  }
}

TEST_F(IndexTest, EveryRankingMeetsQuotaGuarantees) {
  for (const char* dataset : {"tfidf", "l2_embedding", "edit_words"}) {
    Build(dataset, "list_of_clusters", 1500, {{"zone_size", "10"}});
    for (int ranking = 0; ranking <= static_cast<int>(Ranking::kSummary); ++ranking) {
      SCOPED_TRACE(fmt::format("{} {}", dataset, ranking));
      collection_->ExpectQuotaGuarantees(dataset_->GenerateObjects(3, random_),
                                         static_cast<Ranking>(ranking));
    }
  }
}

TEST_F(IndexTest, RecallIncreasesWithQuota) {
  Build("l2_embedding", "voronoi", 10'000);
  std::vector<RecallTrial> trials =
      ValueOrThrow(MeasureRecall(*collection_->collection().snapshot(), absl::OkStatus));
  std::erase_if(trials, [](const RecallTrial& trial) { return trial.target_recall < 1; });
  EXPECT_TRUE(std::ranges::is_sorted(trials, {}, &RecallTrial::recall));
  EXPECT_LT(trials.front().recall, 0.5);
  EXPECT_GT(trials[trials.size() - 2].recall, 0.99);
  EXPECT_EQ(trials.back().recall, 1);
  EXPECT_EQ(trials.back().exact_share, 1);
}

TEST_F(IndexTest, SearchesBestFirstUnderQuotaAndSelectiveFilter) {
  Build("l2_plane", "voronoi", 20'000);
  collection_->SetFilter("n < 10000",
                         [](const std::string& id) { return GetNumericAttribute(id) < 10'000; });
  for (const std::string& query : dataset_->GenerateObjects(10, random_)) {
    EXPECT_EQ(collection_->Search(query, {.k = 3, .quota = 400}),
              collection_->BruteForce(query, {.k = 3}));
  }
}

TEST_F(IndexTest, SelectiveFilterReturnsKHitsAndScansOnlyMatches) {
  Build("l2_plane", "auto", 100'000);
  std::vector<double> numbers;
  for (const auto& [id, object] : collection_->items()) numbers.push_back(GetNumericAttribute(id));
  std::ranges::sort(numbers);
  collection_->SetFilter(fmt::format("n <= {}", numbers[11]), [&](const std::string& id) {
    return GetNumericAttribute(id) <= numbers[11];
  });
  const std::string query = dataset_->generate_object(random_);
  EXPECT_THAT(collection_->Search(query, {.k = 10}),
              testing::AllOf(testing::SizeIs(10), collection_->BruteForce(query, {.k = 10})));
  EXPECT_LT(collection_->stats().examined, 20);
}

TEST_F(IndexTest, HardKernelMatchesHardFraction) {
  EXPECT_THAT(
      Build("edit_words", "split_gnat", 4000, {{"hard_fraction", "0.3"}, {"cutting_radius", "2"}})
          .parameters(),
      Contains(Pair("hard_items", 1200)));
}

TEST_F(IndexTest, AutoChoosesByMetricAndData) {
  EXPECT_EQ(Build("edit_words", "auto", 3000).name(), "signature");
  EXPECT_EQ(Build("jaccard_sparse", "auto", 3000).name(), "popcount");
  EXPECT_EQ(Build("l1_plane", "auto", 20'000).name(), "gnat");
  EXPECT_EQ(Build("tfidf", "auto", 3000).name(), "inverted");
  EXPECT_EQ(Build("l1_plane", "auto", 100).name(), "scan");
}

TEST_F(IndexTest, ProfileEstimatesIntrinsicDimensionOfPlane) {
  Build("l2_plane", "auto", 5000);
  const DistanceProfile profile =
      ValueOrThrow(ProfileDistances(*collection_->collection().snapshot(), absl::OkStatus));
  EXPECT_NEAR(profile.intrinsic_dimension, 2, 0.25);
  EXPECT_LT(profile.nearest, profile.tenth_nearest);
  EXPECT_LT(profile.tenth_nearest, profile.mean);
  double total_fraction = 0;
  for (const DistanceProfile::Bin& bin : profile.histogram) total_fraction += bin.share;
  EXPECT_NEAR(total_fraction, 1, 1e-9);
}

}  // namespace
}  // namespace nearwell
