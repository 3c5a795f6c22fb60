#include "core/query/query_execution.h"

#include <absl/container/inlined_vector.h>

#include "core/query/hit_arranger.h"
#include "core/query/quota_reserve.h"
#include "core/query/rank_fusion.h"
#include "core/query/weighted_sum.h"

namespace nearwell {
namespace {

// Answers queries on one filtered snapshot.
class QueryRunner {
 public:
  QueryRunner(const Snapshot& snapshot, SearchParams params,
              const std::optional<HitArranger>& arranger, SearchExecutor& executor,
              SearchExecutor::Checkpoint checkpoint, const TaskContext& context)
      : snapshot_(snapshot),
        first_params_(arranger ? arranger->GetFirstSearchParams() : params),
        arranger_(arranger),
        executor_(executor),
        checkpoint_(checkpoint),
        context_(context) {}

  Status SearchField(std::span<const ResolvedQuery> queries, std::vector<Answer>& answers) const {
    absl::InlinedVector<std::string_view, 1> objects;
    for (const ResolvedQuery& query : queries) objects.push_back(query.object.view());
    answers.resize(objects.size());
    ASSIGN_OR_RETURN(const size_t answered_count,
                     executor_.Search(snapshot_, objects, first_params_, answers, checkpoint_));
    answers.resize(answered_count);
    for (size_t i = 0; arranger_ && i < answered_count; ++i) {
      const auto search = [&](const Snapshot& items, SearchParams params) -> StatusOr<Answer> {
        Answer answer;
        RETURN_IF_ERROR(
            executor_.Search(items, {&objects[i], 1}, params, {&answer, 1}, checkpoint_).status());
        return answer;
      };
      RETURN_IF_ERROR(arranger_->Arrange(snapshot_, search, context_, answers[i]));
    }
    return OkStatus();
  }

  Status SearchClauses(std::span<const ResolvedQuery> queries, const SearchOptions& options,
                       std::vector<Answer>& answers) const {
    // A sum's first searches are exact, and those of a rank fusion are its only ones.
    const bool is_sum = options.fusion == Fusion::kSum;
    SearchParams clause_params = is_sum ? SearchParams() : first_params_;
    clause_params.k =
        is_sum ? GetFirstListDepth(first_params_.k, /*is_text=*/false) : options.fusion_depth;
    clause_params.radius = kInfinity;
    clause_params.ranking = first_params_.ranking;
    const bool shares_scans =
        first_params_.quota == kUnlimited && (!is_sum || first_params_.k != kUnlimited);
    const size_t max_hit_count = executor_.max_buffered_hits();
    queries = queries.first(std::clamp<size_t>(
        max_hit_count / clause_params.k / queries.front().clauses.size(), 1, queries.size()));

    std::vector<ClauseSearcher> searchers;
    for (const ResolvedQuery& query : queries)
      searchers.emplace_back(query.clauses, executor_, checkpoint_);
    if (shares_scans)
      RETURN_IF_ERROR(ClauseSearcher::Prefetch(searchers, snapshot_, clause_params));
    for (size_t hit_count = 0; answers.size() < queries.size() && hit_count < max_hit_count;
         hit_count += answers.back().hits.size()) {
      ASSIGN_OR_RETURN(Answer answer, Fuse(std::move(searchers[answers.size()]), options));
      answers.push_back(std::move(answer));
    }
    return OkStatus();
  }

 private:
  StatusOr<Answer> Fuse(ClauseSearcher searcher, const SearchOptions& options) const {
    // Ranks are those among all items that pass the filter, whatever grouping later excludes.
    Answer ranking;
    if (options.fusion == Fusion::kReciprocalRank) {
      ASSIGN_OR_RETURN(ranking,
                       FuseRanks(snapshot_, options.fusion_depth, first_params_, searcher));
    }
    const auto search = [&](const Snapshot& items, SearchParams params) -> StatusOr<Answer> {
      if (options.fusion == Fusion::kSum)
        return SearchWeightedSum(items, params, options.includes_unrelated, searcher);
      Answer answer = ranking;
      std::erase_if(answer.hits, [&](const Hit& hit) {
        return hit.distance > params.radius ||
               !items.segments[hit.item.segment].IsLive(hit.item.slot);
      });
      answer.hits.resize(std::min<size_t>(answer.hits.size(), params.k));
      return answer;
    };
    ASSIGN_OR_RETURN(Answer answer, search(snapshot_, first_params_));
    if (arranger_) RETURN_IF_ERROR(arranger_->Arrange(snapshot_, search, context_, answer));
    RETURN_IF_ERROR(std::move(searcher).Finish(snapshot_, answer));
    return answer;
  }

  const Snapshot& snapshot_;
  SearchParams first_params_;
  const std::optional<HitArranger>& arranger_;
  SearchExecutor& executor_;
  SearchExecutor::Checkpoint checkpoint_;
  const TaskContext& context_;
};

}  // namespace

StatusOr<SearchResults> ExecuteQueries(std::span<const ResolvedQuery> queries,
                                       const SearchOptions& options, FilterCache& filters,
                                       SearchExecutor& executor,
                                       SearchExecutor::Checkpoint checkpoint,
                                       const TaskContext& context) {
  const ResolvedQuery& first = queries.front();
  const bool is_fused = !first.clauses.empty();
  queries = {queries.begin(), std::ranges::find_if(queries, [&](const ResolvedQuery& query) {
               return query.snapshot != first.snapshot || query.field != first.field ||
                      query.clauses.empty() == is_fused;
             })};
  SearchParams params =
      is_fused ? options.params : options.GetParams(*first.snapshot->spaces[first.field]);
  if (!options.IsApproximate(is_fused)) params.target_recall = 1;
  SearchResults results;
  std::optional<HitArranger> arranger;
  if (options.arranges_hits()) {
    AttributeResolver resolver(*first.snapshot, results.warnings, context);
    ASSIGN_OR_RETURN(arranger, HitArranger::Create(options, params, resolver));
  }
  ASSIGN_OR_RETURN(
      results.snapshot,
      filters.ApplyFilter(SelectField(first.snapshot, first.field), options.filter,
                          FilterUsage::Create(queries.size(), params), results.warnings, context));
  if (options.reweighted_space) {
    auto reweighted = std::make_shared<Snapshot>(*results.snapshot);
    reweighted->spaces[first.field] = options.reweighted_space;
    results.snapshot = std::move(reweighted);
  }
  std::optional<QuotaReserve> reserve;
  if (!is_fused && !options.filter.empty() && params.quota != kUnlimited && params.k != kUnlimited)
    params.quota -= reserve.emplace(*results.snapshot, params).size();
  const QueryRunner runner(*results.snapshot, params, arranger, executor, checkpoint, context);
  RETURN_IF_ERROR(is_fused ? runner.SearchClauses(queries, options, results.answers)
                           : runner.SearchField(queries, results.answers));
  for (size_t i = 0; reserve && i < results.answers.size(); ++i) {
    RETURN_IF_ERROR(
        reserve->Complete(queries[i].object.view(), executor, checkpoint, results.answers[i]));
  }
  return results;
}

}  // namespace nearwell
