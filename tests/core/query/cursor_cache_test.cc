#include "core/query/cursor_cache.h"

#include "tests/support/checked_collection.h"

namespace nearwell {
namespace {

std::shared_ptr<SearchResults> MakeResults(size_t hit_count) {
  auto results = std::make_shared<SearchResults>();
  results->answers.emplace_back().hits.resize(hit_count);
  return results;
}

TEST(CursorCacheTest, ExpiresCursorAfterFiveIdleMinutes) {
  CursorCache cache(size_t{1} << 20);
  const std::string key = ValueOrThrow(cache.Open(1, MakeResults(10)));
  cache.CloseIdle(CursorCache::Clock::now() + std::chrono::minutes(4));
  EXPECT_TRUE(cache.Find(key, 1).ok());
  cache.CloseIdle(CursorCache::Clock::now() + std::chrono::minutes(6));
  EXPECT_THAT(cache.Find(key, 1), FailsWith(StatusCode::kAborted, "expired"));
}

TEST(CursorCacheTest, EvictsOnlyStalledOrFinishedCursors) {
  const auto start = CursorCache::Clock::now();
  const auto later = start + 2 * CursorCache::kStallTimeout;
  CursorCache cache(25'000 * sizeof(Hit));
  const std::string active = ValueOrThrow(cache.Open(1, MakeResults(10'000), start));
  const std::string stalled = ValueOrThrow(cache.Open(1, MakeResults(10'000), start));
  EXPECT_THAT(cache.Open(1, MakeResults(10'000), start),
              FailsWith(StatusCode::kResourceExhausted, "busy"));

  ValueOrThrow(cache.Find(active, 1, later));
  const std::string finished = ValueOrThrow(cache.Open(1, MakeResults(10'000), later));
  EXPECT_FALSE(cache.Find(stalled, 1, later).ok());

  cache.MarkFinished(finished);
  ValueOrThrow(cache.Open(1, MakeResults(10'000), later));
  EXPECT_FALSE(cache.Find(finished, 1, later).ok());
  EXPECT_TRUE(cache.Find(active, 1, later).ok());
}

TEST(CursorCacheTest, AllowsOneOversizedCursorOutsideBudget) {
  CursorCache cache(1000 * sizeof(Hit));
  const std::string oversized = ValueOrThrow(cache.Open(1, MakeResults(10'000)));
  ValueOrThrow(cache.Open(1, MakeResults(10)));
  EXPECT_THAT(cache.Open(1, MakeResults(10'000)),
              FailsWith(StatusCode::kResourceExhausted, "busy"));
  cache.MarkFinished(oversized);
  ValueOrThrow(cache.Open(1, MakeResults(10'000)));
}

TEST(CursorCacheTest, ChargesTailRetainedOnlyByCursorsToBudget) {
  CheckedCollection collection({"test", "edit", "auto", {}});
  collection.Put(AssignIds(std::vector<std::string>(1000, std::string(200, 'a'))));
  CursorCache cache(100'000);
  const std::shared_ptr<SearchResults> results = MakeResults(10);
  results->snapshot = collection.GetFilteredSnapshot();
  const std::string old = ValueOrThrow(cache.Open(1, results));
  const std::string recent = ValueOrThrow(cache.Open(1, MakeResults(10)));
  cache.CloseIdle(CursorCache::Clock::now() + 2 * CursorCache::kStallTimeout);
  ValueOrThrow(cache.Find(old, 1));
  ValueOrThrow(cache.Find(recent, 1));
  collection.Seal();
  cache.CloseIdle(CursorCache::Clock::now() + 2 * CursorCache::kStallTimeout);
  EXPECT_FALSE(cache.Find(old, 1).ok());
  EXPECT_TRUE(cache.Find(recent, 1).ok());
}

}  // namespace
}  // namespace nearwell
