#include "tests/stress/history/linearizability.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <algorithm>
#include <ranges>

#include "tests/stress/history/sequential_model.h"

namespace nearwell::history {
namespace {

// Each takes about 600 bytes.
constexpr size_t kMaxConfigurations = 2'000'000;

// A set of linearized operations, and the state after them. Indexes are in order of invocation.
struct Configuration {
  // The operations that may come next. All others below `end_index` are linearized.
  std::vector<size_t> candidates{};
  size_t end_index = 0;
  State state{};

  size_t linearized_count() const { return end_index - candidates.size(); }
  bool IsLinearized(size_t index) const {
    return index < end_index && !std::ranges::contains(candidates, index);
  }
  bool operator==(const Configuration&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Configuration& configuration) {
    return Hash::combine(std::move(hash), configuration.candidates, configuration.end_index,
                         configuration.state);
  }
};

class LinearizationSearch {
 public:
  explicit LinearizationSearch(std::vector<Operation> operations)
      : operations_(std::move(operations)) {
    std::ranges::stable_sort(operations_, {}, &Operation::invocation_time);
    for (size_t index = 0; index < operations_.size(); ++index) {
      for (const Entry& entry : operations_[index].result.entries) {
        readers_[{entry.key, entry.version}].push_back(index);
      }
    }
  }

  Status Run(const State& initial_state) {
    Visit({.state = initial_state});
    const Configuration* longest = stack_.back();
    while (!stack_.empty()) {
      const Configuration& current = *stack_.back();
      stack_.pop_back();
      if (current.candidates.empty()) return OkStatus();
      if (current.linearized_count() > longest->linearized_count()) longest = &current;
      if (visited_.size() > kMaxConfigurations) {
        return Error(StatusCode::kResourceExhausted,
                     "no linearization was found in {} configurations. {}", kMaxConfigurations,
                     DescribeDeadEnd(*longest));
      }
      // The earliest invocation is pushed last, and so is tried first.
      for (const size_t index : current.candidates | std::views::reverse) TryWrite(current, index);
    }
    return Error(StatusCode::kDataLoss, "the history is not linearizable. {}",
                 DescribeDeadEnd(*longest));
  }

 private:
  bool IsReadOnly(size_t index) const {
    return !operations_[index].request.is_write() || operations_[index].result.condition_failed;
  }

  bool HasCorrectResult(size_t index, const State& state) const {
    const Operation& operation = operations_[index];
    if (operation.outcome == Outcome::kSucceeded) {
      return IsCorrectResult(operation.request, state, operation.result);
    }
    return !IsCorrectResult(operation.request, state, {.condition_failed = true});
  }

  // Adds each operation that was invoked before any candidate completed.
  void AddCandidates(Configuration& configuration) const {
    for (; configuration.end_index < operations_.size(); ++configuration.end_index) {
      const auto precedes_next = [&](size_t index) {
        return operations_[index].completion_time <
               operations_[configuration.end_index].invocation_time;
      };
      if (std::ranges::any_of(configuration.candidates, precedes_next)) return;
      configuration.candidates.push_back(configuration.end_index);
    }
  }

  // Linearizes every read that is correct in `configuration`, and queues the result if it is new.
  // A read changes no state, so taking it at once excludes no linearization.
  void Visit(Configuration configuration) {
    const auto is_correct_read = [&](size_t index) {
      return IsReadOnly(index) && HasCorrectResult(index, configuration.state);
    };
    do {
      AddCandidates(configuration);
    } while (std::erase_if(configuration.candidates, is_correct_read) > 0);
    const auto [iterator, inserted] = visited_.insert(std::move(configuration));
    if (inserted) stack_.push_back(&*iterator);
  }

  // Returns a read that is not linearized in `current`, and that returned a version which
  // `next_state` replaces. Tags are unique, so that read could never be linearized afterwards.
  std::optional<size_t> FindInvalidatedRead(const Configuration& current,
                                            const State& next_state) const {
    for (int key = 0; key < kKeyCount; ++key) {
      if (next_state[key] == current.state[key]) continue;
      const auto readers = readers_.find({key, current.state[key]});
      if (readers == readers_.end()) continue;
      for (const size_t index : readers->second) {
        if (!current.IsLinearized(index)) return index;
      }
    }
    return std::nullopt;
  }

  void TryWrite(const Configuration& current, size_t index) {
    if (IsReadOnly(index) || !HasCorrectResult(index, current.state)) return;
    Configuration next = current;
    ApplyRequest(operations_[index].request, next.state);
    if (FindInvalidatedRead(current, next.state)) return;
    std::erase(next.candidates, index);
    Visit(std::move(next));
  }

  std::string DescribeDeadEnd(const Configuration& configuration) const {
    std::string text = fmt::format(
        "After {} of {} operations the state is\n  {}\nand none of these can come next:",
        configuration.linearized_count(), operations_.size(), FormatState(configuration.state));
    for (const size_t index : configuration.candidates) {
      text += "\n  " + FormatOperation(operations_[index]);
      State next_state = configuration.state;
      const Result expected = ApplyRequest(operations_[index].request, next_state);
      if (!HasCorrectResult(index, configuration.state)) {
        text += "\n    expected: " + FormatResult(expected);
      } else if (const auto read_index = FindInvalidatedRead(configuration, next_state)) {
        text += "\n    replaces an item of: " + FormatOperation(operations_[*read_index]);
      }
    }
    return text;
  }

  std::vector<Operation> operations_;
  // The operations that returned each version of each key.
  absl::flat_hash_map<std::pair<int, Version>, std::vector<size_t>> readers_;
  absl::node_hash_set<Configuration> visited_;
  std::vector<const Configuration*> stack_;
};

}  // namespace

Status CheckLinearizable(const State& initial_state, std::vector<Operation> operations) {
  return LinearizationSearch(std::move(operations)).Run(initial_state);
}

}  // namespace nearwell::history
