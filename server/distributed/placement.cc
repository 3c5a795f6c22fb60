#include "server/distributed/placement.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "storage/checksum.h"

namespace nearwell::distributed {

Placement AssignShards(CollectionId collection, uint32_t shard_count, uint32_t replica_count,
                       std::span<const std::string> nodes) {
  Placement placement(shard_count);
  std::vector<size_t> loads(nodes.size());
  for (size_t round = 1; round <= std::min<size_t>(replica_count, nodes.size()); ++round) {
    // Most shards go to their first choice under the upper bound. The last ones fill the nodes that
    // would otherwise stay under the lower bound.
    const size_t min_load = round * shard_count / nodes.size();
    const size_t max_load = DivideRoundingUp(round * shard_count, nodes.size());
    for (uint32_t shard = 0; shard < shard_count; ++shard) {
      size_t shortfall = 0;
      for (const size_t load : loads) shortfall += min_load - std::min(load, min_load);
      const size_t load_limit = shortfall >= shard_count - shard ? min_load : max_load;
      const auto get_rank = [&](size_t node) {
        return std::tuple(
            !std::ranges::contains(placement[shard], nodes[node]), loads[node] < load_limit,
            ComputeChecksum(
                AsBytes(std::array<uint64_t, 3>{collection, shard, ComputeChecksum(nodes[node])})));
      };
      const size_t best = std::ranges::max(std::views::iota(0UZ, nodes.size()), {}, get_rank);
      placement[shard].push_back(nodes[best]);
      ++loads[best];
    }
    // The only node with room may have had the last shard already. It takes another one instead.
    for (std::vector<std::string>& owners : placement) {
      size_t& load = loads[std::ranges::find(nodes, owners.back()) - nodes.begin()];
      for (size_t node = 0; load > max_load && node < nodes.size(); ++node) {
        if (loads[node] >= max_load || std::ranges::contains(owners, nodes[node])) continue;
        owners.back() = nodes[node];
        ++loads[node];
        --load;
        break;
      }
    }
  }
  return placement;
}

}  // namespace nearwell::distributed
