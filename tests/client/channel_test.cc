#include "client/channel.h"

#include <gmock/gmock.h>

namespace nearwell::client {
namespace {

TEST(SplitAddressesTest, ReturnsDistinctTrimmedTargets) {
  EXPECT_THAT(SplitAddresses("a:1, [::1]:2,,a:1,dns:///b:3,"),
              ::testing::ElementsAre("a:1", "[::1]:2", "dns:///b:3"));
}

TEST(SplitAddressesTest, KeepsSingleTargetWhole) {
  for (const char* const target : {"a:1", "ipv4:127.0.0.1:1,127.0.0.1:2", "unix:a,b", ",", ""}) {
    EXPECT_THAT(SplitAddresses(target), ::testing::ElementsAre(target));
  }
}

}  // namespace
}  // namespace nearwell::client
