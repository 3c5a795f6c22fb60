#include "core/query/searcher.h"

#include <chrono>

#include "core/query/query_execution.h"
#include "core/search/calibrator.h"

namespace nearwell {

StatusOr<SearchResults> Searcher::Search(const CollectionView& collection,
                                         const ResolvedQuery& query, const SearchOptions& options,
                                         Checkpoint check_cancelled,
                                         MemoryReservation& reservation) {
  const auto search_batch = [&](std::span<const ResolvedQuery> queries,
                                const SearchOptions& batch_options,
                                Checkpoint check_batch_cancelled) {
    return SearchBatch(collection, queries, batch_options, check_batch_cancelled, reservation);
  };
  if (!SearchCombiner::CanCombine(query, options))
    return search_batch({&query, 1}, options, check_cancelled);
  return combiner_.Search(collection, query, options, check_cancelled, search_batch);
}

StatusOr<SearchResults> Searcher::SearchBatch(const CollectionView& collection,
                                              std::span<const ResolvedQuery> queries,
                                              const SearchOptions& options,
                                              Checkpoint check_cancelled,
                                              MemoryReservation& reservation) {
  TaskContext context;
  context.cancelled = [&] { return !check_cancelled().ok(); };
  for (const ResolvedQuery& query : queries) {
    if (query.snapshot != queries.front().snapshot) break;
    RETURN_IF_ERROR(query.PrepareSpaces(context));
  }
  if (const ResolvedQuery& first = queries.front(); options.IsApproximate(!first.clauses.empty())) {
    RETURN_IF_ERROR(CalibrateSegments(*SelectField(first.snapshot, first.field),
                                      {&workers_, context.cancelled, {}, {}}));
  }
  workers_.RecordSearch();
  std::optional<Workers::CpuPermit> permit(workers_);
  if (permit->waited()) RETURN_IF_ERROR(check_cancelled());
  std::unique_ptr<SearchExecutor> executor = TakeExecutor();

  const auto start = std::chrono::steady_clock::now();
  context.cancelled = [&] {
    permit->Yield();
    return !check_cancelled().ok();
  };
  // The number of CPU permits bounds the memory of running searches. A search must reserve the
  // memory that it holds before it yields its permit.
  const auto checkpoint = [&] {
    if (const size_t held_bytes = executor->held_bytes();
        held_bytes > reservation.bytes() + MemoryBudget::kSmallCallBytes) {
      RETURN_IF_ERROR(permit->RunWithoutPermit(
          [&] { return reservation.GrowTo(held_bytes + held_bytes / 2); }));
    }
    permit->Yield();
    return check_cancelled();
  };
  ASSIGN_OR_RETURN(SearchResults results, ExecuteQueries(queries, options, collection.filters(),
                                                         *executor, checkpoint, context));
  const std::chrono::duration<double, std::micro> elapsed =
      std::chrono::steady_clock::now() - start;
  results.micros_per_query = elapsed.count() / static_cast<double>(results.answers.size());

  const size_t hit_bytes = FinishSearch(results, std::move(executor));
  permit.reset();
  reservation.ShrinkTo(hit_bytes);
  RETURN_IF_ERROR(reservation.GrowTo(hit_bytes));
  return results;
}

std::unique_ptr<SearchExecutor> Searcher::TakeExecutor() {
  const MutexLock lock(mutex_);
  if (idle_executors_.empty())
    return std::make_unique<SearchExecutor>(workers_.scratch_bytes(), &helpers_);
  std::unique_ptr<SearchExecutor> executor = std::move(idle_executors_.back());
  idle_executors_.pop_back();
  return executor;
}

size_t Searcher::FinishSearch(const SearchResults& results,
                              std::unique_ptr<SearchExecutor> executor) {
  // An executor retains the scratch memory of its largest search, so it is discarded after a search
  // with more hits than this.
  constexpr size_t kMaxHitsToKeep = 100'000;
  size_t hit_bytes = 0;
  const MutexLock lock(mutex_);
  for (const Answer& answer : results.answers) {
    const PageCounts io = answer.stats.io.Total();
    hit_bytes += answer.hit_bytes();
    totals_ = {totals_.queries + 1, totals_.examined + answer.stats.examined,
               totals_.pages + io.pages, totals_.disk_pages + io.disk_pages};
  }
  if (hit_bytes <= kMaxHitsToKeep * sizeof(Hit) && idle_executors_.size() < threads()) {
    idle_executors_.push_back(std::move(executor));
  }
  return hit_bytes;
}

Status Searcher::RunWithPermit(Checkpoint check_cancelled,
                               absl::FunctionRef<Status(Checkpoint)> work) {
  Workers::CpuPermit permit(workers_);
  return work([&] {
    permit.Yield();
    return check_cancelled();
  });
}

Searcher::Totals Searcher::totals() const {
  const MutexLock lock(mutex_);
  return totals_;
}

}  // namespace nearwell
