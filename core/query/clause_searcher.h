#pragma once

#include <chrono>
#include <span>
#include <vector>

#include "core/query/resolved_query.h"
#include "core/search/search_executor.h"

namespace nearwell {

// Runs the searches of one query's clauses, and records their work. Not thread-safe.
class ClauseSearcher {
 public:
  ClauseSearcher(std::span<const Clause> clauses, SearchExecutor& executor,
                 SearchExecutor::Checkpoint checkpoint);

  std::span<const Clause> clauses() const { return clauses_; }
  // Returns the sum of the clauses' counters.
  Stats SumStats() const;

  // Runs the search with `params` for the clauses of all `searchers` whose fields gain from sharing
  // their scans. A later Search() of that same `snapshot` object, with the same k and no larger
  // radius, takes its answer from this one. `params` must have no quota.
  static Status Prefetch(std::span<ClauseSearcher> searchers, const Snapshot& snapshot,
                         SearchParams params);

  // Searches the field of `clause`, whichever `snapshot` has selected.
  StatusOr<Answer> Search(const Snapshot& snapshot, size_t clause, SearchParams params);
  // Returns the distance under `clause` to each of `items`. It is infinite for one that is beyond
  // `radius` or lacks the field.
  StatusOr<std::vector<double>> ComputeDistances(Snapshot snapshot, size_t clause,
                                                 std::span<const ItemRef> items, double radius);

  // Sets the counters of `answer`, and the clause distances of its hits.
  Status Finish(const Snapshot& snapshot, Answer& answer) &&;

 private:
  using Clock = std::chrono::steady_clock;

  struct PrefetchedAnswer {
    const Snapshot* snapshot = nullptr;  // Null if there is no answer.
    uint32_t k = 0;
    Answer answer{};
  };

  // `snapshot` must have selected the field of `clause`.
  StatusOr<Answer> SearchField(const Snapshot& snapshot, size_t clause, SearchParams params);
  void RecordWork(size_t clause, const Stats& stats, Clock::duration time);

  std::span<const Clause> clauses_;
  SearchExecutor& executor_;
  SearchExecutor::Checkpoint checkpoint_;
  std::vector<ClauseWork> work_;
  std::vector<PrefetchedAnswer> prefetched_answers_;  // Indexed by clause.
};

}  // namespace nearwell
