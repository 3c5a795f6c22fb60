#include "core/runtime/ordered_executor.h"

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "base/mutex.h"

namespace nearwell {
namespace {

class OrderedExecutor {
 public:
  using CreateWorker = absl::FunctionRef<std::unique_ptr<TileWorker>(size_t)>;

  OrderedExecutor(size_t thread_count, CreateWorker create_worker)
      : thread_count_(thread_count), create_worker_(create_worker) {}

  Status Run() {
    RunWorker(0);
    // The input has ended, so no further thread starts.
    threads_.clear();
    const MutexLock lock(mutex_);
    return status_;
  }

 private:
  void RunWorker(size_t thread_index) {
    const std::unique_ptr<TileWorker> worker = create_worker_(thread_index);
    while (const std::optional<uint64_t> tile_index = ClaimTile(*worker)) {
      const Status status = ProcessAndDeliver(*worker, *tile_index);
      FinishTile(status);
      if (!status.ok()) EndInput(*worker);
    }
  }

  std::optional<uint64_t> ClaimTile(TileWorker& worker) {
    using enum TileWorker::ClaimResult;
    const std::lock_guard lock(input_mutex_);
    const auto result = input_ended_ || failed_ ? kEndOfInput : worker.ClaimTile();
    input_ended_ = result == kEndOfInput;
    if (input_ended_) return std::nullopt;
    if (result == kClaimedWithBacklog && threads_.size() + 1 < thread_count_) {
      threads_.emplace_back(&OrderedExecutor::RunWorker, this, threads_.size() + 1);
    }
    return claimed_count_++;
  }

  Status ProcessAndDeliver(TileWorker& worker, uint64_t tile_index) {
    const auto check_aborted = [this] {
      return failed_ ? absl::CancelledError("cancelled") : OkStatus();
    };
    for (bool has_more = true; has_more;) {
      const Status status = worker.Process(check_aborted);
      WaitForEarlierTiles(tile_index);
      RETURN_IF_ERROR(check_aborted());
      RETURN_IF_ERROR(status);
      ASSIGN_OR_RETURN(has_more, worker.Deliver());
    }
    return OkStatus();
  }

  void WaitForEarlierTiles(uint64_t tile_index) {
    MutexLock lock(mutex_);
    while (finished_count_ < tile_index && !failed_) tile_finished_.Wait(lock);
  }

  void FinishTile(const Status& status) {
    const MutexLock lock(mutex_);
    status_.Update(status);
    failed_ = !status_.ok();
    ++finished_count_;
    tile_finished_.NotifyAll();
  }

  // Another worker may be blocked on input that arrives only after the failed tile's results.
  void EndInput(TileWorker& worker) {
    const std::unique_lock lock(input_mutex_, std::chrono::seconds(1));
    if (!lock.owns_lock()) worker.InterruptClaim();
  }

  const size_t thread_count_;
  const CreateWorker create_worker_;

  std::timed_mutex input_mutex_;  // Guards the next three members.
  bool input_ended_ = false;
  uint64_t claimed_count_ = 0;
  std::vector<std::jthread> threads_;

  Mutex mutex_;
  CondVar tile_finished_;
  uint64_t finished_count_ ABSL_GUARDED_BY(mutex_) = 0;
  Status status_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> failed_ = false;
};

}  // namespace

Status RunOrdered(
    size_t thread_count,
    absl::FunctionRef<std::unique_ptr<TileWorker>(size_t thread_index)> create_worker) {
  return OrderedExecutor(thread_count, create_worker).Run();
}

}  // namespace nearwell
