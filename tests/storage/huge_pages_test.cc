#include "storage/huge_pages.h"

#include <gmock/gmock.h>

#include "base/arithmetic.h"

namespace nearwell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(HugePageTrackerTest, ReportsEachRegionWhenItBecomesDense) {
  constexpr size_t kRegionBytes = HugePageTracker::kRegionBytes;
  const std::string buffer(4 * kRegionBytes, '\0');
  const auto address = reinterpret_cast<uintptr_t>(buffer.data());
  const std::string_view memory =
      std::string_view(buffer).substr(RoundUp(address, kRegionBytes) - address, 3 * kRegionBytes);
  const std::string_view first = memory.substr(0, kRegionBytes / 2);
  const std::string_view second = memory.substr(first.size(), 2 * kRegionBytes);

  HugePageTracker tracker;
  EXPECT_THAT(tracker.Add(first), IsEmpty());
  EXPECT_THAT(tracker.Add(second), ElementsAre(&memory[0], &memory[kRegionBytes]));
  tracker.Remove(first);
  EXPECT_THAT(tracker.Add(first.substr(0, 4096)), IsEmpty());
  EXPECT_THAT(tracker.Add(first.substr(4096, first.size() - 8192)), ElementsAre(&memory[0]));
  EXPECT_THAT(tracker.Add(first.substr(first.size() - 4096)), IsEmpty());
}

}  // namespace
}  // namespace nearwell
