#include "server/distributed/placement.h"

#include "base/arithmetic.h"
#include "tests/support/testing.h"

namespace nearwell::distributed {
namespace {

std::vector<std::string> MakeAddresses(size_t count) {
  std::vector<std::string> addresses;
  for (size_t i = 0; i < count; ++i) addresses.push_back(fmt::format("10.0.0.{}:7450", i));
  return addresses;
}

TEST(PlacementTest, GivesEachShardDistinctNodesAndEachNodeItsShare) {
  for (const auto& [shard_count, replica_count, node_count] : {std::array<uint32_t, 3>{3, 2, 3},
                                                               {8, 2, 3},
                                                               {100, 2, 100},
                                                               {300, 3, 100},
                                                               {4, 5, 2},
                                                               {1, 1, 7}}) {
    for (CollectionId collection = 1; collection <= 20; ++collection) {
      std::map<std::string, size_t> loads;
      const size_t owner_count = std::min(replica_count, node_count);
      for (const auto& owners :
           AssignShards(collection, shard_count, replica_count, MakeAddresses(node_count))) {
        ASSERT_EQ(std::set(std::from_range, owners).size(), owner_count);
        for (const std::string& owner : owners) ++loads[owner];
      }
      EXPECT_LE(std::ranges::max(std::views::values(loads)),
                DivideRoundingUp(shard_count * owner_count, node_count));
    }
  }
}

TEST(PlacementTest, KeepsMostShardsInPlaceWhenANodeJoins) {
  constexpr uint32_t kShardCount = 300;
  const Placement before = AssignShards(1, kShardCount, 2, MakeAddresses(30));
  const Placement after = AssignShards(1, kShardCount, 2, MakeAddresses(31));
  size_t moved_count = 0;
  for (uint32_t shard = 0; shard < kShardCount; ++shard) {
    for (const std::string& owner : after[shard])
      moved_count += std::ranges::contains(before[shard], owner) ? 0 : 1;
  }
  EXPECT_LT(moved_count, 2 * kShardCount / 5);
}

}  // namespace
}  // namespace nearwell::distributed
