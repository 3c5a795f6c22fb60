#include "core/search/recall.h"

#include <algorithm>
#include <ranges>

#include "core/search/sample.h"

namespace nearwell {
namespace {

using Clock = std::chrono::steady_clock;

// Searches for sampled items one at a time, as unbatched client calls would. Each is held out, or a
// graph would lead straight from it to its neighbours.
class RecallMeter {
 public:
  RecallMeter(const Snapshot& snapshot, std::span<const SampledObject> queries,
              SearchExecutor::Checkpoint checkpoint)
      : snapshot_(snapshot), queries_(queries), checkpoint_(checkpoint) {}

  Status ComputeGroundTruth() {
    const Clock::time_point deadline = Clock::now() + kSamplingTimeout;
    for (const SampledObject& query : queries_) {
      ASSIGN_OR_RETURN(ground_truth_.emplace_back(), Search(query, {kUnlimited, 1}));
      if (Clock::now() > deadline) break;
    }
    return OkStatus();
  }

  // Completes `trial`, which has its quota and its target recall.
  StatusOr<RecallTrial> RunTrial(RecallTrial trial) {
    for (const auto& [query, expected] : std::views::zip(queries_, ground_truth_)) {
      const Clock::time_point start = Clock::now();
      ASSIGN_OR_RETURN(const Answer answer, Search(query, trial));
      trial.micros += std::chrono::duration<double, std::micro>(Clock::now() - start).count();
      // A hit that ties with the last expected one counts as correct.
      const auto correct_count = std::ranges::count_if(answer.hits, [&](const Hit& hit) {
        return hit.distance <= expected.hits.back().distance;
      });
      trial.recall +=
          static_cast<double>(correct_count) / static_cast<double>(expected.hits.size());
      trial.exact_share += answer.certain_radius ? 0 : 1;
      trial.examined += answer.stats.examined;
    }
    for (double* const sum : {&trial.recall, &trial.exact_share, &trial.examined, &trial.micros})
      *sum /= static_cast<double>(ground_truth_.size());
    return trial;
  }

 private:
  StatusOr<Answer> Search(const SampledObject& query, const RecallTrial& trial) {
    const SearchParams params = {.k = 10,
                                 .quota = trial.quota,
                                 .target_recall = trial.target_recall,
                                 .held_out = query.item};
    Answer answer;
    RETURN_IF_ERROR(executor_
                        .Search(snapshot_, std::array<std::string_view, 1>{query.object}, params,
                                {&answer, 1}, checkpoint_)
                        .status());
    return answer;
  }

  const Snapshot& snapshot_;
  std::span<const SampledObject> queries_;
  SearchExecutor::Checkpoint checkpoint_;
  SearchExecutor executor_;
  std::vector<Answer> ground_truth_;
};

}  // namespace

StatusOr<std::vector<RecallTrial>> MeasureRecall(const Snapshot& snapshot,
                                                 SearchExecutor::Checkpoint checkpoint) {
  std::vector<RecallTrial> trials;
  ASSIGN_OR_RETURN(const std::vector<SampledObject> queries, SampleObjects(snapshot));
  if (queries.size() < 2) return trials;
  RecallMeter meter(snapshot, queries, checkpoint);
  RETURN_IF_ERROR(meter.ComputeGroundTruth());
  for (uint64_t quota = 64;
       quota < snapshot.CountItems() && (trials.empty() || trials.back().recall < 1); quota *= 2) {
    ASSIGN_OR_RETURN(trials.emplace_back(), meter.RunTrial({static_cast<uint32_t>(quota), 1}));
  }
  for (const double target_recall : {0.9, 0.95, 0.99, 1.0}) {
    ASSIGN_OR_RETURN(trials.emplace_back(), meter.RunTrial({kUnlimited, target_recall}));
  }
  return trials;
}

}  // namespace nearwell
