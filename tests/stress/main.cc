// Checks a server against a reference model while it is killed or its disk fails, or checks the
// history of a cluster under faults. NEARWELL_SERVER_PROGRAM replaces the nearwell-server that is
// beside this program.
#include <absl/strings/numbers.h>
#include <absl/synchronization/mutex.h>
#include <spdlog/cfg/env.h>
#include <spdlog/spdlog.h>

#include <future>

#include "tests/stress/history/runner.h"
#include "tests/stress/server_under_test.h"
#include "tests/stress/worker.h"
#include "tests/support/testing.h"

namespace nearwell::stress {
namespace {

class StressTest {
 public:
  StressTest(ServerUnderTest& server, uint64_t seed) : server_(server), random_(seed) {
    for (int worker_index = 0; worker_index < 4; ++worker_index)
      workers_.emplace_back(worker_index, random_());
  }

  Status Run(int rounds) {
    RETURN_IF_ERROR(WaitForServer());
    v1::CreateCollectionRequest request;
    request.set_collection(kSharedCollection);
    request.set_metric(v1::L2);
    RETURN_IF_ERROR(client_.Create(request).status());
    for (int round = 1; round <= rounds; ++round) {
      const Status status = RunRound();
      if (!status.ok()) return AddContext(fmt::format("round {} ({})", round, fault_name_), status);
    }
    Worker::Counts totals;
    for (const Worker& worker : workers_) {
      totals = {totals.writes + worker.counts().writes, totals.answers + worker.counts().answers};
    }
    if (std::cmp_less(totals.writes, rounds) || std::cmp_less(totals.answers, rounds)) {
      return Error(StatusCode::kFailedPrecondition,
                   "{} rounds checked only {} writes and {} answers", rounds, totals.writes,
                   totals.answers);
    }
    for (const auto& [fault_name, count] : fault_counts_) fmt::print("{}: {}\n", fault_name, count);
    fmt::print("{} acknowledged writes were all kept, and {} answers were all right.\n",
               totals.writes, totals.answers);
    return OkStatus();
  }

 private:
  Status RunRound() {
    std::atomic<bool> stop = false;
    std::vector<std::future<Status>> futures;
    for (Worker& worker : workers_) {
      futures.push_back(std::async(std::launch::async, [&] { return RunWorker(worker, stop); }));
    }
    ++fault_counts_[fault_name_ = server_.InjectFault(random_)];
    stop = true;
    for (std::future<Status>& result : futures) RETURN_IF_ERROR(result.get());
    const bool crashed = server_.ClearFault(random_);
    RETURN_IF_ERROR(WaitForServer());
    return Verify(crashed);
  }

  // Runs `worker` until `stop` is set, and returns the first unexpected error. It continues after
  // an error, because an armed fault may still be waiting for disk I/O.
  Status RunWorker(Worker& worker, const std::atomic<bool>& stop) const {
    Status first_error;
    while (!stop) {
      const Status status = worker.RunRandomOperation(client_);
      const bool is_fault_error = absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
      if (!is_fault_error || !server_.fault_injected()) first_error.Update(status);
    }
    return first_error;
  }

  Status WaitForServer() {
    ASSIGN_OR_RETURN(const std::string address, server_.Start());
    client_ = Client(address);
    if (WaitUntil([&] { return client_.IsServing("").value_or(false); })) return OkStatus();
    return absl::DeadlineExceededError("the server does not recover");
  }

  Status Verify(bool crashed) {
    ASSIGN_OR_RETURN(const std::optional<Items> shared, ReadItems(client_, kSharedCollection));
    if (!shared) return absl::DataLossError("the shared collection is gone");
    for (Worker& worker : workers_)
      RETURN_IF_ERROR(worker.ReconcileState(client_, *shared, crashed));
    v1::SearchRequest search_all = GenerateSearchRequest(kSharedCollection, v1::L2, random_);
    search_all.clear_radius();
    search_all.set_k(1'000'000);
    ASSIGN_OR_RETURN(const v1::SearchResponse answer, client_.Search(search_all));
    if (GetHits(answer) == BruteForce(*shared, search_all)) return OkStatus();
    return absl::DataLossError("the index disagrees with the records");
  }

  ServerUnderTest& server_;
  Random random_;
  std::vector<Worker> workers_;
  Client client_;
  std::string fault_name_;
  std::map<std::string, int> fault_counts_;
};

std::filesystem::path GetServerProgram() {
  const char* const program = std::getenv("NEARWELL_SERVER_PROGRAM");
  if (program != nullptr) return program;
  return std::filesystem::canonical("/proc/self/exe").replace_filename("nearwell-server");
}

int Main(const std::vector<std::string>& arguments) {
  int rounds = 0;
  uint64_t seed = 1;
  if (arguments.size() < 3 ||
      (arguments[1] != "kills" && arguments[1] != "faults" && arguments[1] != "history") ||
      !absl::SimpleAtoi(arguments[2], &rounds) || rounds < 1 ||
      (arguments.size() > 3 && !absl::SimpleAtoi(arguments[3], &seed))) {
    fmt::print(stderr,
               "Usage: nearwell-stress (kills | faults) ROUNDS [SEED]\n"
               "       nearwell-stress history FAULT_COUNT [SEED]\n");
    return 2;
  }
  if (arguments[1] == "history") return history::RunHistoryCheck(GetServerProgram(), rounds, seed);
  spdlog::set_level(spdlog::level::off);
  spdlog::cfg::load_env_levels();
  const TempDirectory directory;
  const std::unique_ptr<ServerUnderTest> server =
      arguments[1] == "kills"
          ? ServerUnderTest::CreateSubprocess(GetServerProgram(), directory.path() / "data")
          : ServerUnderTest::CreateOnFaultyDisk(directory.path() / "data", seed);
  const Status status = StressTest(*server, seed).Run(rounds);
  if (!status.ok()) fmt::print(stderr, "{}\n", status.ToString());
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace nearwell::stress

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return nearwell::stress::Main({argv, argv + argc});
}
