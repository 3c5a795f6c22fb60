#pragma once

#include <unistd.h>

#include <chrono>
#include <optional>
#include <string>

#include "nearwell/v1/nearwell.pb.h"

namespace nearwell::cli {

// Returns text such as "Storing: 1200 items, 40%, 600/s, 3 s left". The rate and the remaining time
// are omitted until they can be estimated.
std::string DescribeProgress(std::string_view stage, uint64_t done, std::string_view noun,
                             std::optional<double> fraction, double seconds);

// One line of standard error that keeps being replaced. Silent unless that is a terminal.
class Progress {
 public:
  Progress() = default;
  ~Progress() { Show(""); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void Show(std::string_view text);
  // `fraction` is the completed part of the stage, from 0 to 1. Time counts from when it was first
  // shown.
  void Show(std::string_view stage, uint64_t done, std::string_view noun,
            std::optional<double> fraction);
  void Show(const v1::Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  const bool visible_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  std::string stage_;
  Clock::time_point stage_start_;
  Clock::time_point last_shown_;
};

// Prints a line on standard error, over any progress that is there.
void Warn(std::string_view text);

}  // namespace nearwell::cli
