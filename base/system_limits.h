// The processors, memory and file descriptors that this process may use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>

namespace nearwell {

// Returns the number of processors in the affinity mask, lowered to the CPU quota of the process's
// control group or any ancestor. /proc and /sys are read below `root`.
size_t GetCpuLimit(const std::filesystem::path& root = "/");

// Returns the physical memory in bytes, lowered to the limit of the process's control group or any
// ancestor. /proc and /sys are read below `root`.
size_t GetMemoryLimit(const std::filesystem::path& root = "/");

// Raises the soft RLIMIT_NOFILE to the hard limit.
void RaiseDescriptorLimit();

// Divides RLIMIT_NOFILE between storage and connections, so that neither can starve the other.
struct DescriptorBudget {
  static constexpr int kMinLimit = 256;

  static DescriptorBudget FromCurrentLimit();

  // The table files that each of the two databases may cache.
  int table_files() const { return std::clamp(limit / 8, 20, 1 << 16); }

  // A connection must have a descriptor below this number. Those above it cover both table caches,
  // the tables that iterators pin beyond them, logs, and files being written.
  int connection_ceiling() const { return limit - 3 * table_files() - 64; }

  int limit;
};

}  // namespace nearwell
