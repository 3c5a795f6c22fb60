#pragma once

#include <deque>
#include <span>

#include "core/cluster/item_ordinal_map.h"
#include "core/runtime/task_context.h"
#include "core/search/search_executor.h"

namespace nearwell {

// Runs any number of queries on all threads, buffering only a few tiles of answers at a time.
//
// `visit` is called serially and in query order, on any of the threads. No CPU permit is held
// during the call, so it may block on a slow client.
class BulkSearch {
 public:
  using Visit = absl::FunctionRef<Status(size_t query, std::span<const Hit> hits)>;

  // `task` must have workers. It receives the number of answered queries as each run's progress.
  explicit BulkSearch(TaskContext task) : task_(std::move(task)) {
    for (size_t i = 0; i < task_.workers->threads(); ++i)
      executors_.emplace_back(task_.workers->scratch_bytes());
  }

  Status SearchObjects(Objects queries, const Snapshot& target, SearchParams params, Visit visit);
  Status SearchItems(const ItemOrdinalMap& item_map, std::span<const Node> queries,
                     const Snapshot& target, SearchParams params, Visit visit);

  // Visits each pair within `radius` once, which halves the work of searching from both items.
  // `first` is the item with the lower node.
  Status SearchPairs(const ItemOrdinalMap& item_map, double radius,
                     absl::FunctionRef<Status(ItemRef first, const Hit& second)> visit);

 private:
  struct Request;
  class Worker;

  Status Run(const Request& request);

  TaskContext task_;
  std::deque<SearchExecutor> executors_;
};

}  // namespace nearwell
