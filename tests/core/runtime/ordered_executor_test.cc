#include "core/runtime/ordered_executor.h"

#include <ranges>

#include "tests/support/testing.h"

namespace nearwell {
namespace {

// Delivers the numbers below kInputCount, in tiles of five and prefixes of two.
class NumberWorker final : public TileWorker {
 public:
  static constexpr int kInputCount = 200;

  struct Shared {
    int min_failing_input = kInputCount;
    int next_input = 0;
    std::vector<int> delivered{};
  };

  explicit NumberWorker(Shared& shared) : shared_(shared) {}

  ClaimResult ClaimTile() override {
    if (shared_.next_input == kInputCount) return ClaimResult::kEndOfInput;
    begin_ = shared_.next_input;
    end_ = shared_.next_input += 5;
    return ClaimResult::kClaimedWithBacklog;
  }

  Status Process(CheckAborted /*check_aborted*/) override {
    if (begin_ >= shared_.min_failing_input) return InvalidArgument("input {}", begin_);
    // Later tiles tend to finish first.
    std::this_thread::sleep_for(std::chrono::microseconds(20 * (20 - begin_ % 20)));
    return OkStatus();
  }

  StatusOr<bool> Deliver() override {
    for (int i = 0; i < 2 && begin_ < end_; ++i) shared_.delivered.push_back(begin_++);
    return begin_ < end_;
  }

 private:
  Shared& shared_;
  int begin_ = 0;
  int end_ = 0;
};

TEST(OrderedExecutorTest, DeliversInOrderUpToTheEarliestFailure) {
  for (const int min_failing_input : {NumberWorker::kInputCount, 107}) {
    NumberWorker::Shared shared{min_failing_input};
    std::atomic<size_t> worker_count = 0;
    const Status status = RunOrdered(4, [&](size_t /*thread_index*/) {
      ++worker_count;
      return std::make_unique<NumberWorker>(shared);
    });
    EXPECT_EQ(status, min_failing_input == 107 ? InvalidArgument("input 107") : OkStatus());
    EXPECT_EQ(shared.delivered,
              std::vector(std::from_range, std::views::iota(0, min_failing_input)));
    EXPECT_EQ(worker_count, 4);
  }
}

}  // namespace
}  // namespace nearwell
