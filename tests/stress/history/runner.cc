#include "tests/stress/history/runner.h"

#include <fmt/chrono.h>

#include <csignal>
#include <cstdlib>
#include <deque>

#include "tests/stress/history/fault_scheduler.h"
#include "tests/stress/history/polling.h"

namespace nearwell::history {
namespace {

constexpr int kSkipExitCode = 77;
constexpr int kFaultsPerRound = 6;
// Both the reads and the writes of each collection must reach this rate of success.
constexpr int kMinSuccessesPerFault = 5;
// A run of this length spans many periods of garbage collection.
constexpr int kMinFaultsForGarbageCollection = 20;

class HistoryRunner {
 public:
  HistoryRunner(Cluster& cluster, const std::filesystem::path& directory, Random random)
      : cluster_(cluster),
        random_(random),
        scheduler_(cluster, directory / "faults.log", random_.Split()) {
    for (const CollectionSettings& collection : {
             CollectionSettings{.name = "vectors", .shard_count = 4, .replica_count = 2},
             {.name = "fields", .has_text = true, .shard_count = 3, .replica_count = 2},
         }) {
      workloads_.emplace_back(collection, cluster.GetAddresses(),
                              directory / (collection.name + ".history"), random_.Split());
    }
  }

  Status Run(int fault_count) {
    for (Workload& workload : workloads_) RETURN_IF_ERROR(workload.CreateCollection());
    while (injected_count_ < fault_count) {
      const Status status = RunRound(std::min(fault_count, injected_count_ + kFaultsPerRound));
      if (!status.ok()) return AddContext(fmt::format("after {} faults", injected_count_), status);
    }
    const Status status = ReplaceAllNodes();
    if (!status.ok()) return AddContext("after the loss of all nodes and disks", status);
    return CheckCoverage();
  }

  std::string FormatSummary() const {
    std::string text;
    for (const Workload& workload : workloads_) text += workload.FormatSummary();
    const S3Proxy::Counters s3 = cluster_.GetS3Counters();
    return text + scheduler_.FormatSummary() +
           fmt::format(
               "S3 requests: {} in all, {} deletions, {} errors, {} lost replies, {} delays\n",
               s3.request_count, s3.delete_request_count, s3.error_count, s3.lost_reply_count,
               s3.delayed_count);
  }

 private:
  Status RunRound(int end_count) {
    for (Workload& workload : workloads_) workload.StartRound();
    const Status fault_status = InjectFaults(end_count);
    // The history is checked in any case, since a violation may be why a node failed.
    const Status history_status = FinishRound();
    if (fault_status.ok() || history_status.ok()) {
      return fault_status.ok() ? history_status : fault_status;
    }
    return AddContext(fmt::format("{}\nAlso", GetStatusMessage(fault_status)), history_status);
  }

  Status InjectFaults(int end_count) {
    while (injected_count_ < end_count) {
      std::this_thread::sleep_for(random_.PickMilliseconds(100, 300));
      const Workload& workload = workloads_[random_.PickIndex(workloads_.size())];
      ASSIGN_OR_RETURN(const int count,
                       scheduler_.InjectFaults(workload, end_count - injected_count_));
      injected_count_ += count;
      RETURN_IF_ERROR(cluster_.CheckNodesRunning());
    }
    const Clock::time_point recovery_time = Clock::now();
    for (const Workload& workload : workloads_) {
      if (!PollUntil(kRecoveryTimeout, [&] { return workload.HasCommittedSince(recovery_time); })) {
        return Error(StatusCode::kDeadlineExceeded, "writes did not resume in {}",
                     kRecoveryTimeout);
      }
    }
    return OkStatus();
  }

  Status FinishRound() {
    Status status;
    for (Workload& workload : workloads_) status.Update(workload.FinishRound());
    return status;
  }

  Status ReplaceAllNodes() {
    for (int index = 0; index < kNodeCount; ++index) {
      RETURN_IF_ERROR(cluster_.StopNode(index, SIGKILL));
      cluster_.WipeDisk(index);
    }
    for (int index = 0; index < kNodeCount; ++index) RETURN_IF_ERROR(cluster_.StartNode(index));
    // In a round without operations, only a pending write may change the state.
    return FinishRound();
  }

  Status CheckCoverage() const {
    for (const Workload& workload : workloads_) {
      RETURN_IF_ERROR(workload.CheckProgress(kMinSuccessesPerFault * injected_count_));
    }
    if (injected_count_ >= kMinFaultsForGarbageCollection &&
        cluster_.GetS3Counters().delete_request_count == 0) {
      return absl::FailedPreconditionError("garbage collection deleted no object");
    }
    return OkStatus();
  }

  Cluster& cluster_;
  Random random_;
  FaultScheduler scheduler_;
  std::deque<Workload> workloads_;
  int injected_count_ = 0;
};

StatusOr<Network> CreateNetwork(const std::filesystem::path& directory) {
  StatusOr<Network> network = Network::CreateIsolated(directory / "network.log");
  const char* const required = std::getenv("NEARWELL_REQUIRE_SERVICES");
  if (network.ok()) return network;
  if (required != nullptr && std::string_view(required) == "1") {
    return AddContext("NEARWELL_REQUIRE_SERVICES is 1, but partitions are impossible",
                      network.status());
  }
  fmt::print("Partitions are skipped: {}\n", GetStatusMessage(network.status()));
  return Network();
}

Status CheckCluster(const std::filesystem::path& server_program,
                    const std::filesystem::path& directory, int fault_count, Random random) {
  ASSIGN_OR_RETURN(Network network, CreateNetwork(directory));
  Cluster cluster(server_program, directory, std::move(network));
  RETURN_IF_ERROR(cluster.Start(random.Split()));
  HistoryRunner runner(cluster, directory, random.Split());
  const Status status = runner.Run(fault_count);
  fmt::print("{}", runner.FormatSummary());
  return status;
}

}  // namespace

int RunHistoryCheck(const std::filesystem::path& server_program, int fault_count, uint64_t seed) {
  const Clock::time_point start_time = Clock::now();
  std::optional<std::string> skip_reason;
  std::optional<std::string> directory;
  const Status status = CatchExceptions([&] {
    skip_reason = GetSkipReason();
    if (skip_reason) return OkStatus();
    std::string path = std::filesystem::temp_directory_path() / "nearwell-history-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) return absl::ErrnoToStatus(errno, "cannot create " + path);
    directory = path;
    return CheckCluster(server_program, path, fault_count, Random(seed));
  });
  if (skip_reason) {
    fmt::print("Skipped: {}\n", *skip_reason);
    return kSkipExitCode;
  }
  if (!status.ok()) {
    std::fflush(stdout);
    fmt::print(stderr, "Seed {} failed: {}\n", seed, GetStatusMessage(status));
    if (directory) fmt::print(stderr, "The histories, logs and data are kept in {}\n", *directory);
    return 1;
  }
  std::filesystem::remove_all(*directory);
  fmt::print(
      "The history of {} faults in {} is linearizable, and new nodes have its final state.\n",
      fault_count, ceil<std::chrono::seconds>(Clock::now() - start_time));
  return 0;
}

}  // namespace nearwell::history
