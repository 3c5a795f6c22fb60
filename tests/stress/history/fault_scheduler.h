#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "tests/stress/history/faults.h"

namespace nearwell::history {

// Injects faults in shuffled cycles that each contain every kind. The seed determines their order,
// their overlaps and their parameters, but not which node is a leader.
class FaultScheduler {
 public:
  // Each fault is logged to `log_path`, with the wall-clock time that the logs of the nodes use.
  FaultScheduler(Cluster& cluster, const std::filesystem::path& log_path, Random random);

  // Injects and removes one fault or, if `max_count` allows it, possibly two that overlap. Returns
  // their number.
  StatusOr<int> InjectFaults(const Workload& workload, int max_count);

  // Returns a table of the faults by kind.
  std::string FormatSummary() const;

 private:
  // Returns the next kind, which stays at the back of `schedule_`.
  FaultKind PeekKind();
  int PickTarget(const FaultKind& kind, const Workload& workload);
  Status InjectFault(const FaultKind& kind, FaultContext context);

  Cluster& cluster_;
  Random random_;
  std::vector<FaultKind> schedule_;

  mutable Mutex mutex_;
  std::ofstream log_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, int> counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::history
