#pragma once

#include <atomic>
#include <map>
#include <set>

#include "server/distributed/cluster_view.h"
#include "server/distributed/membership.h"
#include "server/distributed/shard_reader.h"

namespace nearwell::distributed {

// Divides a read among the nodes that hold its shards, and collects their responses. Thread-safe.
class Scatter {
 public:
  // Every shard is covered by exactly one of these.
  using Responses = std::vector<wire::ReadShardsResponse>;

  Scatter(const ClusterView& cluster, const Membership& membership, PeerClient& peers,
          ShardReader& local_reader)
      : cluster_(cluster), membership_(membership), peers_(peers), local_reader_(local_reader) {}

  // Runs the read of `request` on `shards` as of `head`, and grows `reservation` with the result.
  // The shards of a node that fails go to another replica, and at last to this node, which reads
  // them from the object store.
  StatusOr<Responses> Read(Call& call, const Head& head, ShardList shards,
                           wire::ReadShardsRequest& request, MemoryReservation& reservation);

 private:
  using Plan = std::map<std::string, ShardList>;  // Keyed by node.

  // Chooses a node for each of `shards`, so that all have about as many.
  Plan CreatePlan(const Head& head, const ShardList& shards,
                  const std::set<std::string>& failed_nodes);

  const ClusterView& cluster_;
  const Membership& membership_;
  PeerClient& peers_;
  ShardReader& local_reader_;
  std::atomic<uint32_t> rotation_ = 0;
};

}  // namespace nearwell::distributed
