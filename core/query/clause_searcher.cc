#include "core/query/clause_searcher.h"

#include <algorithm>
#include <ranges>

#include "core/runtime/sampling.h"

namespace nearwell {

ClauseSearcher::ClauseSearcher(std::span<const Clause> clauses, SearchExecutor& executor,
                               SearchExecutor::Checkpoint checkpoint)
    : clauses_(clauses),
      executor_(executor),
      checkpoint_(checkpoint),
      prefetched_answers_(clauses.size()) {
  for (const Clause& clause : clauses) work_.push_back({clause.field});
}

Stats ClauseSearcher::SumStats() const {
  Stats stats{.io = IoCounters::ForQuery()};
  for (const ClauseWork& work : work_) stats.Merge(work.stats);
  return stats;
}

Status ClauseSearcher::Prefetch(std::span<ClauseSearcher> searchers, const Snapshot& snapshot,
                                SearchParams params) {
  // Searches of texts and of short vectors gain more from a tight radius than from a shared scan.
  constexpr uint32_t kMinDimension = 32;
  SearchExecutor& executor = searchers.front().executor_;
  Snapshot selected = snapshot;
  for (selected.field = 0; selected.field < snapshot.spaces.size(); ++selected.field) {
    if (snapshot.dimensions[selected.field] < kMinDimension) continue;
    std::vector<std::pair<ClauseSearcher*, size_t>> owners;
    std::vector<std::string_view> queries;
    for (ClauseSearcher& searcher : searchers) {
      for (const auto& [index, clause] : std::views::enumerate(searcher.clauses_)) {
        if (clause.field != selected.field || clause.weight == 0) continue;
        owners.emplace_back(&searcher, index);
        queries.push_back(clause.object.view());
      }
    }
    if (queries.size() < 2) continue;
    const auto start = Clock::now();
    std::vector<Answer> answers(queries.size());
    ASSIGN_OR_RETURN(
        const size_t answered_count,
        executor.Search(selected, queries, params, answers, searchers.front().checkpoint_));
    const Clock::duration time_per_query = (Clock::now() - start) / answered_count;
    for (size_t i = 0; i < answered_count; ++i) {
      const auto [searcher, clause] = owners[i];
      searcher->RecordWork(clause, answers[i].stats, time_per_query);
      searcher->prefetched_answers_[clause] = {&snapshot, params.k, std::move(answers[i])};
    }
  }
  return OkStatus();
}

StatusOr<Answer> ClauseSearcher::Search(const Snapshot& snapshot, size_t clause,
                                        SearchParams params) {
  if (PrefetchedAnswer prefetched = std::exchange(prefetched_answers_[clause], {});
      prefetched.snapshot == &snapshot && prefetched.k == params.k) {
    std::erase_if(prefetched.answer.hits,
                  [&](const Hit& hit) { return hit.distance > params.radius; });
    return std::move(prefetched.answer);
  }
  Snapshot selected = snapshot;
  selected.field = clauses_[clause].field;
  return SearchField(selected, clause, params);
}

StatusOr<Answer> ClauseSearcher::SearchField(const Snapshot& snapshot, size_t clause,
                                             SearchParams params) {
  RETURN_IF_ERROR(checkpoint_());
  const auto start = Clock::now();
  const std::string_view query = clauses_[clause].object.view();
  Answer answer;
  RETURN_IF_ERROR(
      executor_.Search(snapshot, {&query, 1}, params, {&answer, 1}, checkpoint_).status());
  RecordWork(clause, answer.stats, Clock::now() - start);
  return answer;
}

void ClauseSearcher::RecordWork(size_t clause, const Stats& stats, Clock::duration time) {
  ClauseWork& work = work_[clause];
  ++work.search_count;
  work.stats.Merge(stats);
  work.micros += std::chrono::duration<double, std::micro>(time).count();
}

StatusOr<std::vector<double>> ClauseSearcher::ComputeDistances(Snapshot snapshot, size_t clause,
                                                               std::span<const ItemRef> items,
                                                               double radius) {
  std::vector<double> distances(items.size(), kInfinity);
  if (items.empty()) return distances;
  std::vector<uint32_t> order = MakeIndexRange(items.size());
  const auto get_item = [&](uint32_t index) { return items[index]; };
  std::ranges::sort(order, {}, get_item);
  auto next = order.begin();
  for (uint32_t segment = 0; segment < snapshot.segments.size(); ++segment) {
    auto slots = std::make_shared<std::vector<uint32_t>>();
    for (; next != order.end() && items[*next].segment == segment; ++next)
      slots->push_back(items[*next].slot);
    snapshot.segments[segment].deleted.reset();
    snapshot.segments[segment].live_slots = std::move(slots);
  }
  snapshot.field = clauses_[clause].field;
  ASSIGN_OR_RETURN(const Answer answer, SearchField(snapshot, clause, {.radius = radius}));
  for (const Hit& hit : answer.hits)
    distances[*std::ranges::lower_bound(order, hit.item, {}, get_item)] = hit.distance;
  return distances;
}

// Like fetching the hits, reporting their distances does not count as the search's work.
Status ClauseSearcher::Finish(const Snapshot& snapshot, Answer& answer) && {
  answer.stats = SumStats();
  answer.clause_work = work_;
  const std::vector<ItemRef> items(std::from_range,
                                   answer.hits | std::views::transform(&Hit::item));
  answer.clause_distances.resize(items.size() * clauses_.size());
  for (size_t clause = 0; clause < clauses_.size(); ++clause) {
    ASSIGN_OR_RETURN(const std::vector<double> distances,
                     ComputeDistances(snapshot, clause, items, kInfinity));
    for (size_t i = 0; i < items.size(); ++i)
      answer.clause_distances[i * clauses_.size() + clause] = distances[i];
  }
  return OkStatus();
}

}  // namespace nearwell
