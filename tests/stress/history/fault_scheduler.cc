#include "tests/stress/history/fault_scheduler.h"

#include <format>
#include <future>

#include "tests/stress/history/polling.h"

namespace nearwell::history {

FaultScheduler::FaultScheduler(Cluster& cluster, const std::filesystem::path& log_path,
                               Random random)
    : cluster_(cluster), random_(random), log_(log_path) {}

StatusOr<int> FaultScheduler::InjectFaults(const Workload& workload, int max_count) {
  const FaultKind first = PeekKind();
  schedule_.pop_back();
  const int first_target = PickTarget(first, workload);
  std::future<Status> first_status =
      std::async(std::launch::async, &FaultScheduler::InjectFault, this, first,
                 FaultContext{cluster_, workload, first_target, random_.Split()});
  // Two faults of one kind would remove each other, and the leader may be the first target.
  const FaultKind second = PeekKind();
  const bool overlaps = max_count > 1 && second.name != first.name && !second.requires_leader &&
                        random_.PickBoolean(60);
  Status status;
  if (overlaps) {
    schedule_.pop_back();
    std::this_thread::sleep_for(random_.PickMilliseconds(0, 300));
    const int second_target = (first_target + random_.PickInteger(1, kNodeCount - 1)) % kNodeCount;
    status = InjectFault(second, {cluster_, workload, second_target, random_.Split()});
  }
  RETURN_IF_ERROR(first_status.get());
  RETURN_IF_ERROR(status);
  return overlaps ? 2 : 1;
}

std::string FaultScheduler::FormatSummary() const {
  const MutexLock lock(mutex_);
  std::string text = "Faults\n";
  for (const auto& [name, count] : counts_) text += fmt::format("  {:<46}{:>6}\n", name, count);
  return text;
}

FaultKind FaultScheduler::PeekKind() {
  if (schedule_.empty()) {
    for (const FaultKind& kind : GetFaultKinds(cluster_.network())) {
      for (int i = 0; i < kind.weight; ++i) {
        schedule_.insert(schedule_.begin() + random_.PickIndex(schedule_.size() + 1), kind);
      }
    }
  }
  return schedule_.back();
}

int FaultScheduler::PickTarget(const FaultKind& kind, const Workload& workload) {
  const int random_index = random_.PickIndex(kNodeCount);
  if (!kind.requires_leader && random_.PickBoolean(70)) return random_index;
  if (kind.requires_leader) {
    // A commit shows that the election after the previous fault is over.
    const Clock::time_point start_time = Clock::now();
    PollUntil(4 * kLeaseDuration, [&] { return workload.HasCommittedSince(start_time); });
  }
  return workload.FindLeader(random_index).value_or(random_index);
}

Status FaultScheduler::InjectFault(const FaultKind& kind, FaultContext context) {
  const std::string description = fmt::format("{}, node {}", kind.name, context.node_index);
  const auto write_log = [&](std::string_view event) {
    const MutexLock lock(mutex_);
    const auto now = floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    log_ << std::format("{:%FT%TZ} {}: {}\n", now, event, description) << std::flush;
  };
  write_log("begin");
  const Status status = CatchExceptions([&] { return kind.inject(context); });
  write_log("end");
  if (!status.ok()) return AddContext(description, status);
  const MutexLock lock(mutex_);
  ++counts_[std::string(kind.name)];
  if (!context.remark.empty()) ++counts_[fmt::format("{}: {}", kind.name, context.remark)];
  return OkStatus();
}

}  // namespace nearwell::history
