#pragma once

#include <absl/functional/function_ref.h>

#include <list>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "base/mutex.h"
#include "core/query/resolved_query.h"
#include "core/query/search_options.h"
#include "core/query/search_results.h"

namespace nearwell {

// Combines concurrent single searches into batches, which read each block once. Thread-safe.
//
// Searches are compatible if they have the same collection, field, filter and radius, and a similar
// k. Up to `max_running` compatible batches run at once, so a search that finds a free thread
// starts at once. Later ones queue, and the first of them leads its share of them as the next
// batch. The batch takes its snapshot after its last search has arrived, so each search sees every
// write that preceded it.
class SearchCombiner {
 public:
  using CheckCancelled = absl::FunctionRef<Status()>;
  // Has the contract of Searcher::SearchBatch().
  using SearchBatch = absl::FunctionRef<StatusOr<SearchResults>(
      std::span<const ResolvedQuery>, const SearchOptions&, CheckCancelled)>;

  explicit SearchCombiner(size_t max_running) : max_running_(max_running) {}

  // Returns whether `query` gains from a batch, and would have the same answer in one.
  static bool CanCombine(const ResolvedQuery& query, const SearchOptions& options);

  // Answers `query`, which must satisfy CanCombine(). If this call leads a batch, it runs
  // `search_batch` until the batch is complete or all of its searches are cancelled.
  StatusOr<SearchResults> Search(const CollectionView& collection, const ResolvedQuery& query,
                                 const SearchOptions& options, CheckCancelled check_cancelled,
                                 SearchBatch search_batch);

 private:
  struct QueuedSearch;
  using Batch = std::vector<std::shared_ptr<QueuedSearch>>;
  // The collection, its sharing key, the field, the filter, the radius and k rounded up to a power
  // of two.
  using Key = std::tuple<CollectionId, std::string, uint32_t, std::string, double, uint32_t>;

  struct Queue {
    size_t running_count = 0;
    size_t running_search_count = 0;  // The total size of the running batches.
    std::list<std::shared_ptr<QueuedSearch>> searches;
  };
  using Queues = std::map<Key, Queue>;

  // Blocks until `search` is answered or must lead a batch, or until it is cancelled.
  Status Wait(Queues::iterator queue, QueuedSearch& search, CheckCancelled check_cancelled,
              MutexLock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status RunBatch(const CollectionView& collection, uint32_t field, const Batch& batch,
                  SearchOptions options, CheckCancelled check_cancelled, SearchBatch search_batch);
  // Returns a batch of `leader` and its share of the queued searches.
  Batch TakeBatch(Queue& queue, std::shared_ptr<QueuedSearch> leader) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Replaces a finished batch with one that the first queued search leads.
  void StartNextBatch(Queues::iterator queue, size_t finished_search_count)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t max_running_;
  Mutex mutex_;
  Queues queues_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
