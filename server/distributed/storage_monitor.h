#pragma once

#include "core/runtime/job_queue.h"
#include "server/distributed/cluster_view.h"
#include "server/distributed/engine.h"
#include "server/distributed/membership.h"

namespace nearwell::distributed {

// Withdraws a node that reaches etcd, but cannot write to the object store or to its own disk. Its
// lease would otherwise keep it a leader and a builder. Thread-safe.
class StorageMonitor {
 public:
  StorageMonitor(Engine& engine, const ClusterView& cluster, Membership& membership)
      : engine_(engine), cluster_(cluster), membership_(membership) {}

  // Probes the storage soon, if `status` may be one of its failures.
  void ReportFailure(const Status& status);
  // Marks the node as draining for `cause`, and gives up the collections that it leads.
  Status Withdraw(Membership::DrainCause cause);
  void Stop() { queue_.Stop(); }

 private:
  void ScheduleProbe();
  Status ProbeStorage();

  Engine& engine_;
  const ClusterView& cluster_;
  Membership& membership_;
  bool is_failing_ = false;  // Used only by the queue's thread.
  JobQueue queue_;
};

}  // namespace nearwell::distributed
