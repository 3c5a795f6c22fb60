#pragma once

#include <chrono>
#include <thread>

namespace nearwell::history {

// The time that a cluster with no active fault has for any step of its recovery.
inline constexpr std::chrono::seconds kRecoveryTimeout{60};

// Polls `condition`, and returns whether it became true within `timeout`.
template <typename Condition>
bool PollUntil(std::chrono::milliseconds timeout, Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace nearwell::history
