#include "core/query/search_combiner.h"

#include <algorithm>
#include <bit>

#include "core/search/search_executor.h"

namespace nearwell {
namespace {

// These limits keep each answer small enough to need no memory reservation of its own, and bound
// the latency of a batch.
constexpr uint32_t kMaxK = 1024;
constexpr size_t kMaxBatchSize = 64;

}  // namespace

struct SearchCombiner::QueuedSearch {
  enum class State : uint8_t { kQueued, kLeading, kFollowing, kAnswered };

  std::string object;  // A copy, because a cancelled call returns before its batch ends.
  uint32_t k;
  State state = State::kQueued;
  std::atomic<bool> cancelled = false;
  CondVar state_changed{};
  StatusOr<SearchResults> results{};  // Written by the leader before `state` becomes kAnswered.
};

bool SearchCombiner::CanCombine(const ResolvedQuery& query, const SearchOptions& options) {
  // A query by id needs the snapshot in which its item is live. A snapshot that shares reads has an
  // object, so the dimension against which the query was checked is final.
  return options.params.k <= kMaxK && options.params.quota == kUnlimited &&
         options.params.target_recall == 1 && !query.sequence && query.clauses.empty() &&
         !options.arranges_hits() && !options.reweighted_space &&
         SearchExecutor::SharesReads(*query.snapshot, query.field);
}

StatusOr<SearchResults> SearchCombiner::Search(const CollectionView& collection,
                                               const ResolvedQuery& query,
                                               const SearchOptions& options,
                                               CheckCancelled check_cancelled,
                                               SearchBatch search_batch) {
  using enum QueuedSearch::State;
  const Key key = {collection.id(),
                   collection.GetSharingKey(),
                   query.field,
                   options.filter,
                   options.GetParams(*query.snapshot->spaces[query.field]).radius,
                   std::bit_ceil(options.params.k)};
  MutexLock lock(mutex_);
  const Queues::iterator queue = queues_.try_emplace(key).first;
  if (queue->second.running_count < max_running_) {
    ++queue->second.running_count;
    ++queue->second.running_search_count;
    lock.Unlock();
    StatusOr<SearchResults> results;
    // An exception must not escape, or the queued searches would wait forever.
    const Status status = CatchExceptions([&] {
      results = search_batch({&query, 1}, options, check_cancelled);
      return OkStatus();
    });
    lock.Lock();
    StartNextBatch(queue, 1);
    RETURN_IF_ERROR(status);
    return results;
  }

  const auto search =
      std::make_shared<QueuedSearch>(std::string(query.object.view()), options.params.k);
  queue->second.searches.push_back(search);
  RETURN_IF_ERROR(Wait(queue, *search, check_cancelled, lock));
  // A batch reserves memory through its leader's call, so it may fail where a search alone would
  // not.
  const auto take_results = [&]() -> StatusOr<SearchResults> {
    if (!absl::IsResourceExhausted(search->results.status())) return std::move(search->results);
    RETURN_IF_ERROR(check_cancelled());
    return search_batch({&query, 1}, options, check_cancelled);
  };
  if (search->state == kAnswered) {
    lock.Unlock();
    return take_results();
  }

  const Batch batch = TakeBatch(queue->second, search);
  lock.Unlock();
  const Status status = CatchExceptions([&] {
    return RunBatch(collection, query.field, batch, options, check_cancelled, search_batch);
  });
  lock.Lock();
  StartNextBatch(queue, batch.size());
  for (const std::shared_ptr<QueuedSearch>& member : batch) {
    if (!status.ok()) member->results = status;
    member->state = kAnswered;
  }
  lock.Unlock();
  for (const std::shared_ptr<QueuedSearch>& member : std::span(batch).subspan(1))
    member->state_changed.NotifyOne();
  return take_results();
}

Status SearchCombiner::Wait(Queues::iterator queue, QueuedSearch& search,
                            CheckCancelled check_cancelled, MutexLock& lock) {
  using enum QueuedSearch::State;
  Status status;
  while (search.state == kQueued || search.state == kFollowing) {
    if (!status.ok()) {
      // `queue` exists for as long as it has a queued search.
      if (search.state == kQueued)
        queue->second.searches.remove_if(
            [&](const auto& queued) { return queued.get() == &search; });
      search.cancelled = true;
      return status;
    }
    if (!search.state_changed.WaitFor(lock, TaskContext::kCancellationPollInterval))
      status = check_cancelled();
  }
  return OkStatus();
}

Status SearchCombiner::RunBatch(const CollectionView& collection, uint32_t field,
                                const Batch& batch, SearchOptions options,
                                CheckCancelled check_cancelled, SearchBatch search_batch) {
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  std::vector<ResolvedQuery> queries;
  for (const std::shared_ptr<QueuedSearch>& search : batch) {
    queries.push_back({ObjectBytes::Borrow(search->object), snapshot, std::nullopt, field});
    options.params.k = std::max(options.params.k, search->k);
  }
  const auto check_all_cancelled = [&] {
    const auto is_cancelled = [](const auto& search) { return search->cancelled.load(); };
    return std::ranges::all_of(std::span(batch).subspan(1), is_cancelled) ? check_cancelled()
                                                                          : OkStatus();
  };
  for (size_t answered_count = 0; answered_count < batch.size();) {
    ASSIGN_OR_RETURN(SearchResults results, search_batch(std::span(queries).subspan(answered_count),
                                                         options, check_all_cancelled));
    for (Answer& answer : results.answers) {
      QueuedSearch& search = *batch[answered_count++];
      answer.hits.resize(std::min<size_t>(answer.hits.size(), search.k));
      search.results =
          SearchResults{results.snapshot, {}, results.micros_per_query, results.warnings};
      search.results->answers.push_back(std::move(answer));
    }
  }
  return OkStatus();
}

SearchCombiner::Batch SearchCombiner::TakeBatch(Queue& queue,
                                                std::shared_ptr<QueuedSearch> leader) const {
  // If one batch took every queued search, the other threads would get them one at a time.
  const size_t fair_share =
      DivideRoundingUp(queue.running_search_count + 1 + queue.searches.size(), max_running_);
  Batch batch = {std::move(leader)};
  for (; !queue.searches.empty() && batch.size() < std::min(fair_share, kMaxBatchSize);
       queue.searches.pop_front())
    batch.emplace_back(queue.searches.front())->state = QueuedSearch::State::kFollowing;
  queue.running_search_count += batch.size();
  return batch;
}

void SearchCombiner::StartNextBatch(Queues::iterator queue, size_t finished_search_count) {
  auto& [running_count, running_search_count, searches] = queue->second;
  running_search_count -= finished_search_count;
  if (!searches.empty()) {
    searches.front()->state = QueuedSearch::State::kLeading;
    searches.front()->state_changed.NotifyOne();
    searches.pop_front();
  } else if (--running_count == 0) {
    queues_.erase(queue);
  }
}

}  // namespace nearwell
