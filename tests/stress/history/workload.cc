#include "tests/stress/history/workload.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <fstream>

#include "tests/stress/history/polling.h"

namespace nearwell::history {
namespace {

// Each node has a client with each timeout. The short one keeps sending writes while a node is
// frozen, and the long one receives the replies that the node sends when it resumes.
constexpr std::chrono::milliseconds kShortTimeout{1000};
constexpr std::chrono::milliseconds kLongTimeout{15'000};

Outcome GetOutcome(const Request& request, const Status& status) {
  if (status.ok()) return Outcome::kSucceeded;
  const bool may_take_effect =
      request.is_write() && IsTransientError(status) && !GetErrorDetails(status).retry_delay;
  return may_take_effect ? Outcome::kUnknown : Outcome::kNoEffect;
}

}  // namespace

Workload::Workload(CollectionSettings collection, std::vector<std::string> addresses,
                   std::filesystem::path history_path, Random random)
    : collection_(std::move(collection)),
      addresses_(std::move(addresses)),
      history_path_(std::move(history_path)),
      random_(random) {
  for (int node_index = 0; node_index < std::ssize(addresses_); ++node_index) {
    for (const std::chrono::milliseconds timeout : {kShortTimeout, kLongTimeout}) {
      clients_.push_back({node_index, NodeClient(addresses_[node_index], timeout),
                          RequestGenerator(collection_.has_text, random_.Split()),
                          random_.Split()});
    }
  }
}

Status Workload::CreateCollection() {
  return CallWithRetry([&](const NodeClient& node) { return node.CreateCollection(collection_); });
}

void Workload::StartRound() {
  for (Client& client : clients_) {
    threads_.emplace_back([&](const std::stop_token& stop) { RunClient(client, stop); });
  }
}

Status Workload::FinishRound() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  MutexLock lock(mutex_);
  std::vector<Operation> operations = std::exchange(operations_, {});
  const Status unexpected_error = unexpected_error_;
  lock.Unlock();

  std::ranges::sort(operations, {}, &Operation::invocation_time);
  std::ofstream history_file(history_path_, std::ios::app);
  for (const Operation& operation : operations) history_file << FormatOperation(operation) << '\n';
  Snapshot snapshot;
  Status status = CallWithRetry([&](const NodeClient& node) {
    ASSIGN_OR_RETURN(snapshot, node.ReadSnapshot(collection_));
    return OkStatus();
  });
  if (status.ok()) {
    history_file << "end of round: " << FormatState(snapshot.state) << '\n';
    status = checker_.CheckRound(std::move(operations), snapshot);
  } else {
    status = AddContext("the export at the end of the round", status);
  }
  // An unexpected error is often the cause of a violation, so both are reported.
  if (!unexpected_error.ok()) {
    status = status.ok()
                 ? unexpected_error
                 : AddContext(fmt::format("{}\nAlso", GetStatusMessage(unexpected_error)), status);
  }
  return status.ok() ? status : AddContext("collection " + Quote(collection_.name), status);
}

std::optional<int> Workload::FindLeader(int node_index) const {
  const StatusOr<std::string> address =
      NodeClient(addresses_[node_index], kShortTimeout).FindLeader(collection_);
  const auto iterator = std::ranges::find(addresses_, address.value_or(""));
  if (iterator == addresses_.end()) return std::nullopt;
  return static_cast<int>(iterator - addresses_.begin());
}

bool Workload::HasCommittedSince(Clock::time_point time) const {
  const MutexLock lock(mutex_);
  return last_committed_invocation_ > time;
}

Status Workload::CheckProgress(int64_t min_count) const {
  const MutexLock lock(mutex_);
  int64_t write_count = 0;
  int64_t read_count = 0;
  for (auto [kind, counts] : counts_) {
    (Request{.kind = kind}.is_write() ? write_count : read_count) += counts[Outcome::kSucceeded];
  }
  if (std::min(write_count, read_count) >= min_count) return OkStatus();
  return Error(StatusCode::kFailedPrecondition,
               "only {} writes and {} reads of collection {} succeeded; expected {} of each",
               write_count, read_count, Quote(collection_.name), min_count);
}

std::string Workload::FormatSummary() const {
  constexpr std::string_view kRow = "{:<24}{:>10}{:>10}{:>10}\n";
  const MutexLock lock(mutex_);
  std::string text = fmt::format(kRow, "Collection " + Quote(collection_.name), "succeeded",
                                 "no effect", "unknown");
  for (auto [kind, counts] : counts_) {
    text += fmt::format(kRow, fmt::format("  {}", GetKindName(kind)), counts[Outcome::kSucceeded],
                        counts[Outcome::kNoEffect], counts[Outcome::kUnknown]);
  }
  return text + fmt::format("  {} unknown writes took effect. {} calls of Optimize succeeded.\n",
                            checker_.applied_unknown_count(), optimize_count_);
}

void Workload::RunClient(Client& client, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(client.random.PickMilliseconds(0, 40));
    // A write without a connection would be of unknown outcome, and would test nothing.
    if (!client.node.WaitForConnection(std::chrono::milliseconds(100))) continue;
    if (client.random.PickIndex(400) == 0) {
      RunOptimize(client);
    } else {
      RunOperation(client);
    }
  }
}

void Workload::RunOperation(Client& client) {
  const Request request = client.generator.Generate(next_tag_++);
  const Clock::time_point invocation_time = Clock::now();
  const StatusOr<Result> result = client.node.Execute(collection_, request);
  const Clock::time_point completion_time = Clock::now();
  Operation operation = {
      .request = request,
      .outcome = GetOutcome(request, result.status()),
      .result = result.value_or(Result()),
      .invocation_time = floor<std::chrono::microseconds>(invocation_time - start_time_),
      .completion_time = ceil<std::chrono::microseconds>(completion_time - start_time_),
      .node_index = client.node_index,
      .error_message = result.status().ToString(absl::StatusToStringMode::kWithNoExtraData)};
  const bool is_committed = result.ok() && request.is_write() && !result->condition_failed;
  if (is_committed && request.kind == RequestKind::kUpsert) client.generator.AddMarker(request.tag);

  const MutexLock lock(mutex_);
  if (is_committed) {
    last_committed_invocation_ = std::max(last_committed_invocation_, invocation_time);
  }
  if (!result.ok() && !IsTransientError(result.status())) {
    unexpected_error_.Update(
        absl::InternalError("unexpected error in " + FormatOperation(operation)));
  }
  ++counts_[request.kind][operation.outcome];
  operations_.push_back(std::move(operation));
}

void Workload::RunOptimize(Client& client) {
  const Status status = client.node.Optimize(collection_, client.random.PickBoolean(75));
  const MutexLock lock(mutex_);
  if (status.ok()) {
    ++optimize_count_;
  } else if (!IsTransientError(status)) {
    unexpected_error_.Update(absl::InternalError(fmt::format(
        "unexpected error in Optimize on node {}: {}", client.node_index, status.ToString())));
  }
}

Status Workload::CallWithRetry(const std::function<Status(const NodeClient&)>& call) {
  const NodeClient node(addresses_[random_.PickIndex(addresses_.size())], kLongTimeout);
  Status status;
  const bool is_final = PollUntil(kRecoveryTimeout, [&] {
    status = call(node);
    return status.ok() || !IsTransientError(status);
  });
  return is_final ? status : AddContext(fmt::format("no success in {}", kRecoveryTimeout), status);
}

}  // namespace nearwell::history
