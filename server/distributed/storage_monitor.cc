#include "server/distributed/storage_monitor.h"

#include <spdlog/spdlog.h>

#include "server/distributed/errors.h"

namespace nearwell::distributed {

void StorageMonitor::ReportFailure(const Status& status) {
  if (!IsConflict(status) && IsNodeFailure(status)) ScheduleProbe();
}

Status StorageMonitor::Withdraw(Membership::DrainCause cause) {
  RETURN_IF_ERROR(membership_.SetDraining(cause, true));
  for (const CollectionId id : cluster_.ListCollectionIds()) {
    if (cluster_.GetRecord(id)->leader == membership_.address())
      RETURN_IF_ERROR(membership_.ReleaseRole(Keys::Make(engine_.storage.keys().leaders, id)));
  }
  return OkStatus();
}

void StorageMonitor::ScheduleProbe() {
  queue_.Schedule(
      0, JobQueue::Clock::now() + std::chrono::milliseconds(500),
      [this](const TaskContext& /*context*/) {
        constexpr auto kCause = Membership::DrainCause::kStorageFailure;
        const Status status = ProbeStorage();
        if (absl::IsCancelled(status) || (status.ok() && !is_failing_)) return;
        if (!std::exchange(is_failing_, true))
          spdlog::error("this node is draining until its storage works again: {}",
                        GetStatusMessage(status));
        is_failing_ =
            !(status.ok() ? membership_.SetDraining(kCause, false) : Withdraw(kCause)).ok() ||
            !status.ok();
        is_failing_ ? ScheduleProbe() : spdlog::info("the storage works again");
      });
}

// The garbage collector deletes the object.
Status StorageMonitor::ProbeStorage() {
  RETURN_IF_ERROR(engine_.segments.CheckWritable());
  return engine_.storage.Upload("probe", engine_.storage.epoch(), "probe").status();
}

}  // namespace nearwell::distributed
