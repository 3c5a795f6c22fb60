#pragma once

#include <vector>

#include "core/cluster/bulk_search.h"
#include "core/cluster/records/record_index.h"

namespace nearwell {

// One choice of how deep a clause's lists go: they hold every value nearer than `frontier`.
struct ListDepth {
  double frontier;
  // The expected shares of the rows and of the distinct values in a list.
  double row_share;
  double value_share;
};

// What comparing a few queries with every row has shown.
struct RecordSample {
  static constexpr size_t kSize = 16;

  // For each clause, ascending depths. The first has empty lists, and the last complete ones.
  std::vector<std::vector<ListDepth>> depths;
  // The ascending distances from the sampled queries to their k-th nearest rows.
  std::vector<double> kth_distances;
  double mean_group_size = 0;

  // Samples the queries at `positions`, which must not be empty.
  static StatusOr<RecordSample> Create(const RecordIndex& index, const RecordQueries& queries,
                                       std::span<const uint32_t> positions, uint32_t k,
                                       BulkSearch& search);
};

}  // namespace nearwell
