#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <stop_token>

namespace nearwell {

// Spaces the retries of one operation with exponential backoff and jitter.
class RetryBackoff {
 public:
  using Clock = std::chrono::steady_clock;

  // The bound on each delay doubles from `first_delay` up to `delay_limit`.
  explicit RetryBackoff(Clock::time_point deadline = Clock::time_point::max(),
                        Clock::duration first_delay = std::chrono::milliseconds(25),
                        Clock::duration delay_limit = std::chrono::milliseconds(500))
      : deadline_(deadline), max_delay_(first_delay), delay_limit_(delay_limit) {}

  Clock::duration GetRemainingTime() const { return deadline_ - Clock::now(); }

  // Sleeps until the next attempt is due or `stop` is requested. Returns false, without sleeping,
  // if the deadline has passed.
  bool Wait(const std::stop_token& stop = {}) {
    const Clock::duration remaining = GetRemainingTime();
    if (remaining <= Clock::duration::zero()) return false;
    std::random_device random;
    const Clock::duration delay(
        std::uniform_int_distribution(max_delay_.count() / 2, max_delay_.count())(random));
    max_delay_ = std::min(2 * max_delay_, delay_limit_);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::min(delay, remaining),
                                           [] { return false; });
    return true;
  }

 private:
  Clock::time_point deadline_;
  Clock::duration max_delay_;
  Clock::duration delay_limit_;
};

}  // namespace nearwell
