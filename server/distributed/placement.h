#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "storage/record.h"

namespace nearwell::distributed {

// For each shard, the addresses of the nodes that should hold it. The first of them builds it.
using Placement = std::vector<std::vector<std::string>>;

// Assigns each shard to `replica_count` of `nodes`, or to all if there are fewer. Every node
// computes the same result.
//
// This is rendezvous hashing with bounded loads. Without the bound, a collection with as many
// shards as nodes would leave some of them idle.
Placement AssignShards(CollectionId collection, uint32_t shard_count, uint32_t replica_count,
                       std::span<const std::string> nodes);

}  // namespace nearwell::distributed
