// The kinds of fault. Each function injects its fault, waits, and removes the fault again.
#pragma once

#include <string_view>
#include <vector>

#include "tests/stress/history/cluster.h"
#include "tests/stress/history/workload.h"

namespace nearwell::history {

struct FaultContext {
  Cluster& cluster;
  // The workload whose leader is the preferred target.
  const Workload& workload;
  // The target, if the fault has one. No concurrent fault has the same.
  int node_index;
  Random random;
  // The fault may set this to a fact about its effect, which the summary counts.
  std::string_view remark{};
};

struct FaultKind {
  std::string_view name;
  Status (*inject)(FaultContext& context);
  // The number of times that it occurs in each cycle of the schedule.
  int weight = 1;
  // Otherwise the target is the leader about half of the time.
  bool requires_leader = false;
};

// Returns every kind that `network` supports.
std::vector<FaultKind> GetFaultKinds(const Network& network);

}  // namespace nearwell::history
