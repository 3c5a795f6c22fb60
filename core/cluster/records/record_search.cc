// A range search lists the values near each distinct value of the queries, once for each clause,
// and then probes the lists for each query. A kNN search is a series of range searches, each with a
// radius that completes most of the queries that remain.
#include "core/cluster/records/record_search.h"

#include <map>

#include "core/cluster/records/record_prober.h"
#include "core/runtime/ordered_executor.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

using Positions = std::span<const uint32_t>;  // Indices into RecordQueries::nodes.
using HitsVisitor = absl::FunctionRef<Status(uint32_t query, std::vector<Hit>& hits)>;

class ProbeWorker final : public TileWorker {
 public:
  // All workers take their tiles from `unclaimed`.
  ProbeWorker(std::unique_ptr<RecordProber> prober, Positions& unclaimed, const TaskContext& task,
              HitsVisitor visit)
      : prober_(std::move(prober)), unclaimed_(unclaimed), task_(task), visit_(visit) {}

  ClaimResult ClaimTile() override {
    constexpr size_t kTileSize = 128;
    tile_ = unclaimed_.first(std::min(unclaimed_.size(), kTileSize));
    unclaimed_ = unclaimed_.subspan(tile_.size());
    if (tile_.empty()) return ClaimResult::kEndOfInput;
    return unclaimed_.empty() ? ClaimResult::kClaimed : ClaimResult::kClaimedWithBacklog;
  }

  Status Process(CheckAborted /*check_aborted*/) override {
    constexpr size_t kMaxBufferedHits = size_t{1} << 18;
    Workers::CpuPermit permit(*task_.workers);
    const auto checkpoint = [&] {
      permit.Yield();
      return task_.Check();
    };
    for (size_t hit_count = 0; answers_.size() < tile_.size() && hit_count < kMaxBufferedHits;
         hit_count += answers_.back().size()) {
      RETURN_IF_ERROR(checkpoint());
      ASSIGN_OR_RETURN(std::vector<Hit> hits, prober_->Probe(tile_[answers_.size()], checkpoint));
      answers_.push_back(std::move(hits));
    }
    return OkStatus();
  }

  StatusOr<bool> Deliver() override {
    for (const auto& [query, hits] : std::views::zip(tile_, answers_))
      RETURN_IF_ERROR(visit_(query, hits));
    tile_ = tile_.subspan(answers_.size());
    answers_.clear();
    return !tile_.empty();
  }

 private:
  std::unique_ptr<RecordProber> prober_;
  Positions& unclaimed_;
  const TaskContext& task_;
  HitsVisitor visit_;
  Positions tile_;
  std::vector<std::vector<Hit>> answers_;
};

class RecordSearch {
 public:
  RecordSearch(const RecordIndex& index, const RecordQueries& queries, SearchParams params,
               bool finds_later_items, const TaskContext& task)
      : index_(index),
        queries_(queries),
        params_(params),
        finds_later_items_(finds_later_items),
        task_(task),
        resources_(index.items.comparison()->resources),
        search_(task.WithoutProgress()) {}

  Status SearchRange(BulkSearch::Visit visit) {
    const std::vector<uint32_t> positions = MakeIndexRange(queries_.nodes.size());
    ASSIGN_OR_RETURN(const RecordSample sample,
                     RecordSample::Create(index_, queries_, positions, kUnlimited, search_));
    return SearchWithin(positions, sample, params_.radius,
                        [&](uint32_t query, std::vector<Hit>& hits) {
                          RecordProgress();
                          return visit(query, hits);
                        });
  }

  Status SearchNearest(BulkSearch::Visit visit) {
    const size_t query_bytes =
        sizeof(std::vector<Hit>) + std::min<size_t>(params_.k, index_.nodes.size()) * sizeof(Hit);
    const size_t chunk_size = std::max<size_t>(GetBudgetBytes() / query_bytes, 1);
    MemoryReservation memory(resources_.task_memory);
    RETURN_IF_ERROR(memory.GrowTo(std::min(chunk_size, queries_.nodes.size()) * query_bytes));
    const std::vector<uint32_t> positions = MakeIndexRange(queries_.nodes.size());
    for (const Positions chunk : positions | std::views::chunk(chunk_size)) {
      ASSIGN_OR_RETURN(const auto answers, FindNearest(chunk));
      for (const auto& [query, hits] : std::views::zip(chunk, answers))
        RETURN_IF_ERROR(visit(query, hits));
    }
    return OkStatus();
  }

 private:
  // Lists and buffered answers may each take this much. Their sizes are only estimates.
  size_t GetBudgetBytes() const { return resources_.memory.task_bytes() / 4; }
  void RecordProgress() { task_.ReportProgress(++finished_count_, queries_.nodes.size()); }

  // `chunk` is a range of consecutive positions.
  StatusOr<std::vector<std::vector<Hit>>> FindNearest(Positions chunk) {
    std::vector<std::vector<Hit>> answers(chunk.size());
    for (std::vector<uint32_t> pending(std::from_range, chunk); !pending.empty();) {
      const std::vector<uint32_t> positions = std::exchange(pending, {});
      ASSIGN_OR_RETURN(const RecordSample sample,
                       RecordSample::Create(index_, queries_, positions, params_.k, search_));
      const size_t rank = positions.size() <= RecordSample::kSize ? positions.size() - 1
                                                                  : RecordSample::kSize * 3 / 4;
      const double radius = std::min(sample.kth_distances[rank], params_.radius);
      RETURN_IF_ERROR(
          SearchWithin(positions, sample, radius, [&](uint32_t query, std::vector<Hit>& hits) {
            if (hits.size() < params_.k && radius < params_.radius) {
              pending.push_back(query);
            } else {
              answers[query - chunk.front()] = hits;
              RecordProgress();
            }
            return OkStatus();
          }));
    }
    return answers;
  }

  // Queries that lack different fields have different shares of the radius left for the others.
  Status SearchWithin(Positions positions, const RecordSample& sample, double radius,
                      HitsVisitor visit) {
    std::map<FieldMask, std::vector<uint32_t>> by_clauses;
    for (const uint32_t query : positions)
      by_clauses[queries_.GetPresentClauses(query)].push_back(query);
    for (const std::vector<uint32_t>& alike : std::views::values(by_clauses)) {
      const ListPlan plan = ListPlan::Create(index_, queries_, alike, sample, radius);
      for (const Positions chunk : alike | std::views::chunk(ChooseChunkSize(alike, plan)))
        RETURN_IF_ERROR(ProbeChunk(chunk, plan, radius, visit));
    }
    return OkStatus();
  }

  // Returns the number of queries whose lists fit in the budget.
  size_t ChooseChunkSize(Positions positions, const ListPlan& plan) const {
    double query_bytes = 0;
    double total_bytes = 0;
    for (const auto& [depth, field, values] :
         std::views::zip(plan.depths, index_.fields, queries_.fields)) {
      const double list_bytes =
          2 * sizeof(ValueLists::List) +
          depth.value_share * static_cast<double>(field.refs.size() * sizeof(ValueLists::Entry));
      query_bytes += list_bytes;
      total_bytes += list_bytes * static_cast<double>(CountDistinctValues(values, positions));
    }
    const auto budget_bytes = static_cast<double>(GetBudgetBytes());
    return total_bytes <= budget_bytes ? positions.size()
                                       : 1 + static_cast<size_t>(budget_bytes / query_bytes);
  }

  Status ProbeChunk(Positions positions, const ListPlan& plan, double radius, HitsVisitor visit) {
    MemoryReservation memory(resources_.task_memory);
    std::vector<ValueLists> lists;
    for (const ListDepth& depth : plan.depths) {
      ASSIGN_OR_RETURN(ValueLists clause_lists,
                       ValueLists::Create(index_, queries_, positions, lists.size(), depth.frontier,
                                          search_, memory));
      lists.push_back(std::move(clause_lists));
    }
    return RunOrdered(task_.workers->threads(), [&](size_t /*thread_index*/) {
      return std::make_unique<ProbeWorker>(
          std::make_unique<RecordProber>(index_, queries_, lists, SearchParams{params_.k, radius},
                                         finds_later_items_),
          positions, task_, visit);
    });
  }

  const RecordIndex& index_;
  const RecordQueries& queries_;
  const SearchParams params_;
  const bool finds_later_items_;
  const TaskContext& task_;
  ComputeResources& resources_;
  BulkSearch search_;
  size_t finished_count_ = 0;
};

}  // namespace

Status SearchRecords(const ItemOrdinalMap& items, std::span<const Node> queries,
                     const ItemOrdinalMap& targets, SearchParams params, bool finds_later_items,
                     const TaskContext& task, BulkSearch::Visit visit) {
  if (queries.empty() || targets.snapshot().CountItems() == 0) {
    for (size_t query = 0; query < queries.size(); ++query) RETURN_IF_ERROR(visit(query, {}));
    return OkStatus();
  }
  // This covers the arrays that are indexed by row, by query or by value.
  const RecordComparison& comparison = *targets.comparison();
  const size_t field_bytes = comparison.clauses.size() * (32 + 8 * task.workers->threads());
  const size_t sample_bytes = params.k == kUnlimited ? 0 : RecordSample::kSize * sizeof(double);
  MemoryReservation memory(comparison.resources.task_memory);
  RETURN_IF_ERROR(memory.GrowTo(targets.size() * (48 + field_bytes + sample_bytes) +
                                queries.size() * (16 + 8 * comparison.clauses.size())));
  ValueDictionary groups;
  ASSIGN_OR_RETURN(const RecordIndex index, RecordIndex::Create(targets, groups, task));
  ASSIGN_OR_RETURN(const RecordQueries records,
                   RecordQueries::Create(items, queries, index, groups, task));
  RecordSearch search(index, records, params, finds_later_items, task);
  return params.k == kUnlimited ? search.SearchRange(visit) : search.SearchNearest(visit);
}

}  // namespace nearwell
