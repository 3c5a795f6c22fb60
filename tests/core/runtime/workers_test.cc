#include "core/runtime/workers.h"

#include "tests/support/testing.h"

namespace nearwell {
namespace {

TEST(WorkersTest, LimitsConcurrencyAcrossSearchesAndBuilds) {
  Workers workers(2);
  std::atomic<int> running_count = 0;
  std::atomic<int> completed_count = 0;
  const auto work = [&](size_t /*task*/) {
    EXPECT_LE(++running_count, 2);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --running_count;
    ++completed_count;
  };
  {
    std::array<std::jthread, 6> searches;
    for (std::jthread& search : searches) {
      search = std::jthread([&] {
        Workers::CpuPermit permit(workers);
        for (size_t i = 0; i < 20; ++i, permit.Yield()) work(i);
      });
    }
    workers.ParallelFor(80, work);
  }
  EXPECT_EQ(completed_count, 200);
}

}  // namespace
}  // namespace nearwell
