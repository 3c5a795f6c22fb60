#include "base/system_limits.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "base/arithmetic.h"

namespace nearwell {
namespace {

namespace fs = std::filesystem;

// Returns the directories of the process's control group and its ancestors, in both the unified
// hierarchy and the version 1 hierarchy of `controller`. In a container, only the last may exist.
std::vector<fs::path> ListControlGroups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!unified && !std::ranges::contains(controllers, controller)) continue;
    directories.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      directories.push_back(directories.back() / name);
    }
  }
  return directories;
}

// Returns word `index` of the file if it is a positive integer. "max" and -1 mean no limit.
std::optional<size_t> ReadLimit(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= index; ++i) file >> word;
  size_t value = 0;
  if (file && absl::SimpleAtoi(word, &value) && value > 0) return value;
  return std::nullopt;
}

}  // namespace

size_t GetCpuLimit(const fs::path& root) {
  std::array<cpu_set_t, 8> affinity{};
  sched_getaffinity(0, sizeof(affinity), affinity.data());
  size_t limit = std::max(CPU_COUNT_S(sizeof(affinity), affinity.data()), 1);
  const auto apply_quota = [&](std::optional<size_t> quota, std::optional<size_t> period) {
    if (quota && period) limit = std::min(limit, DivideRoundingUp(*quota, *period));
  };
  for (const fs::path& group : ListControlGroups(root, "cpu")) {
    apply_quota(ReadLimit(group / "cpu.max"), ReadLimit(group / "cpu.max", 1));
    apply_quota(ReadLimit(group / "cpu.cfs_quota_us"), ReadLimit(group / "cpu.cfs_period_us"));
  }
  return limit;
}

size_t GetMemoryLimit(const fs::path& root) {
  auto limit = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const fs::path& group : ListControlGroups(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      limit = std::min(limit, ReadLimit(group / name).value_or(SIZE_MAX));
    }
  }
  return limit;
}

void RaiseDescriptorLimit() {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  limits.rlim_cur = limits.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limits);
}

DescriptorBudget DescriptorBudget::FromCurrentLimit() {
  rlimit limits{};
  getrlimit(RLIMIT_NOFILE, &limits);
  return {static_cast<int>(std::min<rlim_t>(limits.rlim_cur, INT_MAX))};
}

}  // namespace nearwell
