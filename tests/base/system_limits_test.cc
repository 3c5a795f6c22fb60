#include "base/system_limits.h"

#include <fstream>

#include "tests/support/testing.h"

namespace nearwell {
namespace {

constexpr size_t kCgroupLimitBytes = size_t{100} << 20;

class SystemLimitsTest : public testing::Test {
 protected:
  void WriteFile(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root_.path() / name;
    create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  TempDirectory root_;
};

TEST_F(SystemLimitsTest, UsesMinimumLimitOfCgroupV2AndAncestors) {
  const size_t cpu_count = GetCpuLimit(root_.path());
  const size_t physical_bytes = GetMemoryLimit(root_.path());
  WriteFile("proc/self/cgroup", "0::/slice/service");
  WriteFile("sys/fs/cgroup/slice/service/cpu.max", "max 100000");
  WriteFile("sys/fs/cgroup/slice/service/memory.max", "max");
  EXPECT_EQ(GetCpuLimit(root_.path()), cpu_count);
  EXPECT_EQ(GetMemoryLimit(root_.path()), physical_bytes);

  WriteFile("sys/fs/cgroup/slice/cpu.max", "50000 100000");
  WriteFile("sys/fs/cgroup/slice/memory.max", std::to_string(kCgroupLimitBytes));
  EXPECT_EQ(GetCpuLimit(root_.path()), 1);
  EXPECT_EQ(GetMemoryLimit(root_.path()), kCgroupLimitBytes);
}

TEST_F(SystemLimitsTest, ReadsCgroupV1MountedAtContainerRoot) {
  WriteFile("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n2:cpuset:/");
  WriteFile("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000");
  WriteFile("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  WriteFile("sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(kCgroupLimitBytes));
  EXPECT_EQ(GetCpuLimit(root_.path()), 1);
  EXPECT_EQ(GetMemoryLimit(root_.path()), kCgroupLimitBytes);
}

}  // namespace
}  // namespace nearwell
