#pragma once

#include <vector>

#include "core/search/search_executor.h"

namespace nearwell {

struct RecallTrial {
  uint32_t quota;        // kUnlimited if there is none.
  double target_recall;  // 1 if there is none.
  double recall = 0;
  double exact_share = 0;  // The fraction of the answers that were proven exact.
  double examined = 0;
  double micros = 0;
};

// Measures the recall of the 10 nearest neighbours of sampled items: under doubling quotas, then
// under some target recalls, and last exactly.
StatusOr<std::vector<RecallTrial>> MeasureRecall(const Snapshot& snapshot,
                                                 SearchExecutor::Checkpoint checkpoint);

}  // namespace nearwell
