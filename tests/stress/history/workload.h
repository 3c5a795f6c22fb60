// Runs concurrent clients of one collection on every node, and checks their history.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <thread>

#include "base/mutex.h"
#include "tests/stress/history/checker.h"
#include "tests/stress/history/node_client.h"
#include "tests/stress/history/request_generator.h"

namespace nearwell::history {

// Only the const methods are thread-safe.
class Workload {
 public:
  // The operations of every round are appended to the file `history_path`.
  Workload(CollectionSettings collection, std::vector<std::string> addresses,
           std::filesystem::path history_path, Random random);

  Status CreateCollection();
  // Starts the clients, which run until FinishRound().
  void StartRound();
  // Stops the clients, reads the whole collection, and checks the operations since the last call.
  Status FinishRound();

  // Returns the index of the node that is the leader, as the node `node_index` reports it.
  std::optional<int> FindLeader(int node_index) const;
  // Returns whether a write that was invoked after `time` has been committed and acknowledged.
  bool HasCommittedSince(Clock::time_point time) const;
  // Fails if fewer than `min_count` reads or writes have succeeded.
  Status CheckProgress(int64_t min_count) const;
  // Returns a table of the operations by kind and outcome.
  std::string FormatSummary() const;

 private:
  struct Client {
    int node_index;
    NodeClient node;
    RequestGenerator generator;
    Random random;
  };

  void RunClient(Client& client, const std::stop_token& stop);
  void RunOperation(Client& client);
  void RunOptimize(Client& client);
  // Repeats `call` on a random node while it gives transient errors, for up to kRecoveryTimeout.
  Status CallWithRetry(const std::function<Status(const NodeClient&)>& call);

  const CollectionSettings collection_;
  const std::vector<std::string> addresses_;
  const std::filesystem::path history_path_;
  const Clock::time_point start_time_ = Clock::now();
  Random random_;
  HistoryChecker checker_;
  std::vector<Client> clients_;
  std::atomic<Tag> next_tag_ = 1;

  mutable Mutex mutex_;
  std::vector<Operation> operations_ ABSL_GUARDED_BY(mutex_);
  std::map<RequestKind, std::map<Outcome, int64_t>> counts_ ABSL_GUARDED_BY(mutex_);
  int64_t optimize_count_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point last_committed_invocation_ ABSL_GUARDED_BY(mutex_);
  Status unexpected_error_ ABSL_GUARDED_BY(mutex_);

  // Last, so that the threads are joined before the other members are destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace nearwell::history
