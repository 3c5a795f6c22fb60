#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/memory_pool.h"
#include "base/mutex.h"
#include "core/query/resolved_query.h"
#include "core/query/search_combiner.h"
#include "core/runtime/helper_pool.h"
#include "core/search/search_executor.h"

namespace nearwell {

// Filters and searches snapshots under CPU permits, on a pool of reusable executors. Thread-safe.
class Searcher {
 public:
  using Checkpoint = SearchExecutor::Checkpoint;

  // Cumulative counters of all searches.
  struct Totals {
    uint64_t queries = 0;
    uint64_t examined = 0;
    uint64_t pages = 0;
    uint64_t disk_pages = 0;
  };

  explicit Searcher(Workers& workers)
      : workers_(workers), helpers_(workers), combiner_(workers.threads()) {}

  size_t threads() const { return workers_.threads(); }
  Totals totals() const;

  // Answers one query. It shares its scan with concurrent calls if every thread is busy, and
  // otherwise may use the idle ones. The results may come from a later snapshot than the query's.
  StatusOr<SearchResults> Search(const CollectionView& collection, const ResolvedQuery& query,
                                 const SearchOptions& options, Checkpoint check_cancelled,
                                 MemoryReservation& reservation);

  // Answers a non-empty prefix of `queries`. See ExecuteQueries(). On success, `reservation` covers
  // the results.
  StatusOr<SearchResults> SearchBatch(const CollectionView& collection,
                                      std::span<const ResolvedQuery> queries,
                                      const SearchOptions& options, Checkpoint check_cancelled,
                                      MemoryReservation& reservation);

  // Runs `work`, which performs its own searches, while holding a CPU permit.
  Status RunWithPermit(Checkpoint check_cancelled, absl::FunctionRef<Status(Checkpoint)> work);

 private:
  std::unique_ptr<SearchExecutor> TakeExecutor();
  // Adds `results` to the totals, and keeps `executor` for reuse. Returns the bytes of the hits.
  size_t FinishSearch(const SearchResults& results, std::unique_ptr<SearchExecutor> executor);

  Workers& workers_;
  HelperPool helpers_;
  SearchCombiner combiner_;
  mutable Mutex mutex_;
  Totals totals_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<SearchExecutor>> idle_executors_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
