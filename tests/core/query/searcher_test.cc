// Tests single searches that share a scan, or that use idle threads.
#include "core/query/searcher.h"

#include <future>
#include <latch>

#include "core/runtime/sampling.h"
#include "tests/support/checked_collection.h"
#include "tests/support/test_dataset.h"

namespace nearwell {
namespace {

using testing::ElementsAre;

HitList ReadHits(const SearchResults& results) {
  HitList hits;
  ValueOrThrow(results.FetchHits(results.answers.at(0), 0, SIZE_MAX, kNoFields,
                                 [&](const Hit& hit, const ItemView& item) {
                                   hits.emplace_back(hit.distance, item.id);
                                   return true;
                                 }));
  return hits;
}

// Holds the combiner's only running slot, so that each test controls which searches queue.
class SearchCombinerTest : public testing::Test {
 protected:
  SearchCombinerTest() {
    collection_.Put(AssignIds(dataset_.GenerateObjects(3000, random_)));
    collection_.Seal();
    blocker_ = Start(dataset_.generate_object(random_), 8);
  }

  // Starts a search, and returns once it is running or queued.
  std::future<StatusOr<SearchResults>> Start(const std::string& object, uint32_t k,
                                             const std::atomic<bool>* cancelled = nullptr) {
    const auto started = std::make_shared<std::atomic<bool>>(false);
    auto results = std::async(std::launch::async, [=, this] {
      const auto check_cancelled = [&] {
        *started = true;
        return cancelled != nullptr && *cancelled ? absl::CancelledError("cancelled") : OkStatus();
      };
      const auto search_batch = [&](std::span<const ResolvedQuery> queries,
                                    const SearchOptions& options,
                                    Searcher::Checkpoint checkpoint) -> StatusOr<SearchResults> {
        *started = true;
        unblocked_.wait();
        const MutexLock lock(batch_mutex_);
        batch_sizes_.push_back(queries.size());
        if (queries.size() > max_batch_size_) return BusyError("no memory");
        MemoryReservation reservation(collection_.collection().resources().cache);
        return searcher_.SearchBatch(collection_.collection(), queries, options, checkpoint,
                                     reservation);
      };
      return combiner_.Search(collection_.collection(),
                              {ObjectBytes::Borrow(object), collection_.collection().snapshot()},
                              {{.k = k}}, check_cancelled, search_batch);
    });
    EXPECT_TRUE(WaitUntil([&] { return started->load(); }));
    return results;
  }

  const TestDataset& dataset_ = FindTestDataset("l2_embedding");
  Random random_ = CreateSeededRandom();
  CheckedCollection collection_{dataset_.config};
  Workers workers_{1};
  Searcher searcher_{workers_};
  SearchCombiner combiner_{1};
  std::latch unblocked_{1};
  size_t max_batch_size_ = SIZE_MAX;
  Mutex batch_mutex_;
  std::vector<size_t> batch_sizes_;
  std::future<StatusOr<SearchResults>> blocker_;
};

TEST_F(SearchCombinerTest, AnswersQueuedSearchesAsOneBatchWithTheirOwnKAndTheLatestWrites) {
  const std::vector<std::string> queries = dataset_.GenerateObjects(4, random_);
  std::vector<std::future<StatusOr<SearchResults>>> searches;
  for (uint32_t i = 0; i < queries.size(); ++i) {
    // Each query's nearest item is written after the earlier searches have queued.
    collection_.Put({{"new " + std::to_string(i), queries[i]}});
    searches.push_back(Start(queries[i], 5 + i));
  }
  unblocked_.count_down();
  for (uint32_t i = 0; i < queries.size(); ++i)
    EXPECT_EQ(ReadHits(ValueOrThrow(searches[i].get())),
              collection_.BruteForce(queries[i], {.k = 5 + i}));
  EXPECT_THAT(batch_sizes_, ElementsAre(1, 4));
}

TEST_F(SearchCombinerTest, CancelsOneQueuedSearchWithoutAffectingOthers) {
  const std::string query = dataset_.generate_object(random_);
  std::atomic<bool> cancelled = false;
  auto first = Start(query, 8, &cancelled);
  auto second = Start(query, 8);
  cancelled = true;
  EXPECT_THAT(first.get(), FailsWith(StatusCode::kCancelled, ""));
  unblocked_.count_down();
  EXPECT_EQ(ReadHits(ValueOrThrow(second.get())), collection_.BruteForce(query, {.k = 8}));
  EXPECT_THAT(batch_sizes_, ElementsAre(1, 1));
}

TEST_F(SearchCombinerTest, RetriesEachSearchAloneIfTheBatchLacksMemory) {
  max_batch_size_ = 1;
  const std::string query = dataset_.generate_object(random_);
  std::array searches = {Start(query, 8), Start(query, 8)};
  unblocked_.count_down();
  for (auto& search : searches)
    EXPECT_EQ(ReadHits(ValueOrThrow(search.get())), collection_.BruteForce(query, {.k = 8}));
  EXPECT_THAT(batch_sizes_, ElementsAre(1, 2, 1, 1));
}

TEST(SearcherTest, MatchesBruteForceWhenHelpersShareALongQuery) {
  for (const char* name :
       {"cosine_embedding_4_bits", "l2_lattice", "edit_words", "jaccard_short"}) {
    SCOPED_TRACE(name);
    const TestDataset& dataset = FindTestDataset(name);
    Random random = CreateSeededRandom();
    CheckedCollection collection(dataset.config);
    collection.Put(AssignIds(dataset.GenerateObjects(40'000, random)));
    collection.Seal();
    collection.Put(AssignIds(dataset.GenerateObjects(1500, random), 39'000));
    Workers workers(4);
    Searcher searcher(workers);
    for (const std::string& query : dataset.GenerateObjects(4, random)) {
      const double radius = collection.BruteForce(query, {.k = 9000}).back().first;
      for (const SearchParams& params : {SearchParams{.k = 10}, {.k = 5000}, {.radius = radius}}) {
        MemoryReservation reservation(collection.collection().resources().cache);
        const ResolvedQuery resolved = {ObjectBytes::Borrow(query),
                                        collection.GetFilteredSnapshot()};
        ASSERT_EQ(ReadHits(ValueOrThrow(searcher.Search(collection.collection(), resolved, {params},
                                                        absl::OkStatus, reservation))),
                  collection.BruteForce(query, params));
      }
    }
  }
}

TEST(HelperPoolTest, UsesOnlyFreePermits) {
  Workers workers(3);
  HelperPool helpers(workers);
  const Workers::CpuPermit own_permit(workers);
  const Workers::CpuPermit other_permit(workers);
  std::atomic<int> helper_count = 0;
  const auto wait_for_helper = [&] {
    EXPECT_TRUE(WaitUntil([&] { return helper_count > 0; }));
    return OkStatus();
  };
  ValueOrThrow(helpers.Run(wait_for_helper, [&] { ++helper_count; }));
  EXPECT_EQ(helper_count, 1);
  EXPECT_EQ(workers.CountFreePermits(), 1);
}

}  // namespace
}  // namespace nearwell
