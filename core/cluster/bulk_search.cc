#include "core/cluster/bulk_search.h"

#include <algorithm>
#include <atomic>

#include "core/runtime/ordered_executor.h"

namespace nearwell {

struct BulkSearch::Request {
  size_t query_count;
  absl::FunctionRef<StatusOr<PinnedSlice>(size_t query)> read_query;
  // If not null, the queries are the nodes of this map, and deleted nodes are skipped.
  const ItemOrdinalMap* item_map;
  const Snapshot& target;
  SearchParams params;
  bool unique_pairs;
  Visit visit;
};

class BulkSearch::Worker final : public TileWorker {
 public:
  // The state that the workers of one request share.
  struct Progress {
    const size_t max_tile_size;
    std::atomic<size_t> tile_size = max_tile_size;
    size_t next_query = 0;
  };

  Worker(const TaskContext& task, const Request& request, Progress& progress,
         SearchExecutor& executor)
      : task_(task), request_(request), progress_(progress), executor_(executor) {}

  ClaimResult ClaimTile() override {
    first_query_ = progress_.next_query;
    end_query_ = progress_.next_query =
        std::min(first_query_ + progress_.tile_size, request_.query_count);
    if (first_query_ == end_query_) return ClaimResult::kEndOfInput;
    return end_query_ < request_.query_count ? ClaimResult::kClaimedWithBacklog
                                             : ClaimResult::kClaimed;
  }

  Status Process(CheckAborted /*check_aborted*/) override {
    return Search(first_query_, std::min(end_query_, first_query_ + progress_.tile_size), batch_);
  }

  StatusOr<bool> Deliver() override {
    RETURN_IF_ERROR(VisitAnswers(first_query_, batch_));
    first_query_ += batch_.object_indices.size();
    return first_query_ < end_query_;
  }

 private:
  static constexpr uint32_t kSkipped = UINT32_MAX;

  // A range of consecutive queries and their answers.
  struct Batch {
    std::vector<PinnedSlice> pins;
    std::vector<std::string_view> objects;  // Consecutive duplicates share one entry.
    std::vector<ItemRef> items;             // Parallel to `objects`, if `unique_pairs` is set.
    std::vector<Answer> answers;            // Parallel to `objects`.
    // Maps each query to an index in `objects`, or to kSkipped.
    std::vector<uint32_t> object_indices;
  };

  // Fills `batch` with the answers to a non-empty prefix of the queries [`first`, `end`).
  Status Search(size_t first, size_t end, Batch& batch) {
    Workers::CpuPermit permit(*task_.workers);
    batch.pins.clear();
    batch.objects.clear();
    batch.items.clear();
    batch.object_indices.clear();
    size_t bytes = 0;
    for (size_t query = first; query < end && bytes < executor_.batch_bytes(); ++query) {
      if (request_.item_map != nullptr && !request_.item_map->IsLive(static_cast<Node>(query))) {
        batch.object_indices.push_back(kSkipped);
        continue;
      }
      ASSIGN_OR_RETURN(PinnedSlice object, request_.read_query(query));
      if (batch.objects.empty() || batch.objects.back() != object.bytes()) {
        bytes += batch.objects.emplace_back(object.bytes()).size();
        batch.pins.push_back(std::move(object));
        if (request_.unique_pairs)
          batch.items.push_back(request_.item_map->ToItemRef(static_cast<Node>(query)));
      }
      batch.object_indices.push_back(static_cast<uint32_t>(batch.objects.size() - 1));
    }
    batch.answers.resize(batch.objects.size());
    if (batch.objects.empty()) return task_.Check();
    SearchParams params = request_.params;
    params.after = batch.items;
    ASSIGN_OR_RETURN(const size_t answered_count,
                     executor_.Search(request_.target, batch.objects, params, batch.answers, [&] {
                       permit.Yield();
                       return task_.Check();
                     }));
    batch.object_indices.erase(std::ranges::find(batch.object_indices, answered_count),
                               batch.object_indices.end());

    // Other threads wait while a tile takes several batches, so size tiles to fit in one.
    size_t hits = 0;
    for (size_t i = 0; i < answered_count; ++i) hits += batch.answers[i].hits.size();
    const bool has_headroom = answered_count == batch.objects.size() &&
                              4 * hits < executor_.max_buffered_hits() &&
                              2 * bytes < executor_.batch_bytes();
    progress_.tile_size = has_headroom ? std::min(2 * progress_.tile_size, progress_.max_tile_size)
                                       : batch.object_indices.size();
    return task_.Check();
  }

  Status VisitAnswers(size_t query, Batch& batch) {
    RETURN_IF_ERROR(task_.Check());
    for (const uint32_t object : batch.object_indices) {
      if (object != kSkipped) RETURN_IF_ERROR(request_.visit(query, batch.answers[object].hits));
      ++query;
    }
    // Release large buffers, or each answer would retain its peak capacity.
    const size_t max_retained_hits = executor_.max_buffered_hits() / SearchExecutor::kBatchQueries;
    for (Answer& answer : batch.answers) {
      if (answer.hits.capacity() > max_retained_hits) answer = {};
    }
    task_.ReportProgress(query, request_.query_count);
    return OkStatus();
  }

  const TaskContext& task_;
  const Request& request_;
  Progress& progress_;
  SearchExecutor& executor_;
  size_t first_query_ = 0;  // The first query of the tile that has not been delivered.
  size_t end_query_ = 0;
  Batch batch_;
};

Status BulkSearch::Run(const Request& request) {
  // For a smaller tile, the overhead of another thread exceeds its benefit.
  constexpr size_t kMinTileSize = 4;
  Worker::Progress progress{std::clamp(DivideRoundingUp(request.query_count, executors_.size()),
                                       kMinTileSize, SearchExecutor::kBatchQueries)};
  return RunOrdered(executors_.size(), [&](size_t thread_index) {
    return std::make_unique<Worker>(task_, request, progress, executors_[thread_index]);
  });
}

Status BulkSearch::SearchObjects(Objects queries, const Snapshot& target, SearchParams params,
                                 Visit visit) {
  const auto read_query = [&](size_t i) { return PinnedSlice(nullptr, queries[i]); };
  return Run({queries.size(), read_query, nullptr, target, params, false, visit});
}

Status BulkSearch::SearchItems(const ItemOrdinalMap& item_map, std::span<const Node> queries,
                               const Snapshot& target, SearchParams params, Visit visit) {
  const auto read_query = [&](size_t i) { return item_map.ReadObject(queries[i]); };
  return Run({queries.size(), read_query, nullptr, target, params, false, visit});
}

Status BulkSearch::SearchPairs(const ItemOrdinalMap& item_map, double radius,
                               absl::FunctionRef<Status(ItemRef, const Hit&)> visit) {
  const auto read_query = std::bind_front(&ItemOrdinalMap::ReadObject, &item_map);
  const auto visit_hits = [&](Node node, std::span<const Hit> hits) {
    const ItemRef first = item_map.ToItemRef(node);
    for (const Hit& hit : hits) {
      // Consecutive duplicates share the hits of the first, so filter them for each item.
      if (hit.item > first) RETURN_IF_ERROR(visit(first, hit));
    }
    return OkStatus();
  };
  return Run({item_map.size(),
              read_query,
              &item_map,
              item_map.snapshot(),
              {.radius = radius},
              true,
              visit_hits});
}

}  // namespace nearwell
