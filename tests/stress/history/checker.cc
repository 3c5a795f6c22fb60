#include "tests/stress/history/checker.h"

#include <algorithm>
#include <span>

#include "tests/stress/history/linearizability.h"
#include "tests/stress/history/sequential_model.h"

namespace nearwell::history {
namespace {

// Returns the tag of the last write to `marker`, or 0 if the marker does not exist.
Tag GetMarkerTag(const Markers& markers, Tag marker) {
  const auto iterator = markers.find(marker);
  return iterator == markers.end() ? 0 : iterator->second;
}

bool HasTakenEffect(const Request& write, const Markers& markers) {
  return GetMarkerTag(markers, write.marker) ==
         (write.kind == RequestKind::kDelete ? 0 : write.tag);
}

// Checks that `operations`, in order of invocation, change `expected` into `actual`. Those of
// unknown outcome count as applied.
Status CheckMarkers(std::span<const Operation> operations, Markers expected,
                    const Markers& actual) {
  for (const Operation& operation : operations) {
    const Request& request = operation.request;
    if (!request.is_write() || operation.outcome == Outcome::kNoEffect ||
        operation.result.condition_failed) {
      continue;
    }
    if (request.kind == RequestKind::kDelete) {
      expected.erase(request.marker);
    } else {
      expected[request.marker] = request.tag;
    }
  }
  Markers differences;
  std::ranges::set_symmetric_difference(expected, actual,
                                        std::inserter(differences, differences.end()));
  if (differences.empty()) return OkStatus();
  const Tag marker = differences.begin()->first;
  std::string writes;
  for (const Operation& operation : operations) {
    if (operation.request.marker == marker) writes += "\n  " + FormatOperation(operation);
  }
  return Error(StatusCode::kDataLoss,
               "a write was lost, or a failed write took effect: {} markers are wrong. Marker {} "
               "has tag {}; expected {} (0 means absent). Its writes in this round:{}",
               differences.size(), marker, GetMarkerTag(actual, marker),
               GetMarkerTag(expected, marker), writes.empty() ? " none" : writes);
}

// Returns an export at `time` whose result is all of `state`.
Operation CreateFullRead(State state, std::chrono::microseconds time) {
  const Request request = {.kind = RequestKind::kExport};
  return {.request = request,
          .result = ApplyRequest(request, state),
          .invocation_time = time,
          .completion_time = time};
}

}  // namespace

Status HistoryChecker::CheckRound(std::vector<Operation> operations, const Snapshot& snapshot) {
  operations.append_range(std::exchange(pending_writes_, {}));
  std::ranges::stable_sort(operations, {}, &Operation::invocation_time);
  std::chrono::microseconds end_time{};
  for (const Operation& operation : operations) {
    end_time = std::max(end_time, operation.completion_time);
  }
  std::vector<Operation> history;
  for (Operation& operation : operations) {
    if (operation.outcome == Outcome::kUnknown) {
      if (!HasTakenEffect(operation.request, snapshot.markers)) {
        pending_writes_.push_back(std::move(operation));
        continue;
      }
      operation.completion_time = end_time;
      ++applied_unknown_count_;
    }
    history.push_back(std::move(operation));
  }
  RETURN_IF_ERROR(CheckMarkers(history, previous_snapshot_.markers, snapshot.markers));
  std::erase_if(history,
                [](const Operation& operation) { return operation.outcome == Outcome::kNoEffect; });
  history.push_back(CreateFullRead(snapshot.state, end_time + std::chrono::microseconds(1)));
  return CheckLinearizable(std::exchange(previous_snapshot_, snapshot).state, std::move(history));
}

}  // namespace nearwell::history
