// The methods of Node that report health, placement and lag.
#include <ranges>

#include "base/concurrent_io.h"
#include "server/distributed/node.h"
#include "server/metrics.h"

namespace nearwell::distributed {

Backend::Health Node::GetHealth() const {
  const bool is_connected = membership_.IsConnected();
  return {is_connected && !membership_.is_draining(Membership::DrainCause::kShutdown),
          is_connected && !membership_.is_draining()};
}

v1::Node Node::GetStatus(std::optional<CollectionId> collection) const {
  size_t assigned_count = 0;
  size_t warm_count = 0;
  size_t led_count = 0;
  uint64_t lag = 0;
  v1::Node node;
  for (const CollectionId id :
       collection ? std::vector{*collection} : cluster_.ListCollectionIds()) {
    const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(id);
    if (!record->head) continue;
    const std::set<uint32_t> warm_shards = keeper_.GetWarmShards(id);
    assigned_count += keeper_.GetAssignedShards(record->head->record).size();
    warm_count += warm_shards.size();
    led_count += record->leader == membership_.address() ? 1 : 0;
    if (collection) node.mutable_shards()->Assign(warm_shards.begin(), warm_shards.end());
    const uint64_t position = record->head->log().position();
    if (const std::shared_ptr<Replica> replica = replicas_.Find(id))
      lag = std::max(lag, position - std::min(position, replica->current()->state.position()));
  }
  node.set_address(membership_.address());
  node.set_state(membership_.is_draining() ? "draining" : "serving");
  node.set_version(NEARWELL_VERSION);
  node.set_assigned_shards(static_cast<uint32_t>(assigned_count));
  node.set_warm_shards(static_cast<uint32_t>(warm_count));
  node.set_led_collections(static_cast<uint32_t>(led_count));
  node.set_lag(lag);
  return node;
}

Status Node::ListNodes(Call& call, const v1::ListNodesRequest& request,
                       v1::ListNodesResponse& reply) {
  constexpr size_t kConcurrency = 32;
  constexpr std::chrono::seconds kTimeout{1};
  std::optional<CollectionId> id;
  if (!request.collection().empty()) {
    ASSIGN_OR_RETURN(const Head head, directory_.Find(request.collection()));
    id = head.id();
  }
  if (call.is_from_peer) {
    *reply.add_nodes() = GetStatus(id);
    return OkStatus();
  }
  // The view would go on listing the members while etcd is down.
  const std::string& directory = storage_->keys().nodes;
  ASSIGN_OR_RETURN(const etcd::RangeResult members,
                   storage_->etcd().Range(etcd::KeyRange::FromPrefix(directory)));
  for (const etcd::KeyValue& entry : members.entries)
    reply.add_nodes()->set_address(entry.key.substr(directory.size()));
  return ForEachConcurrently(reply.nodes_size(), kConcurrency, [&](size_t index) {
    v1::Node& node = *reply.mutable_nodes(static_cast<int>(index));
    v1::ListNodesResponse peer_reply;
    if (node.address() == membership_.address()) {
      node = GetStatus(id);
    } else if (peers_.Invoke(node.address(), &call, request, peer_reply, kTimeout).ok() &&
               !peer_reply.nodes().empty()) {
      node = peer_reply.nodes(0);
    } else {
      node.set_state("unreachable");
    }
    return OkStatus();
  });
}

// The items are those of the shards that are open on this node.
void Node::CollectMetrics(MetricSink add_metric) {
  HeldData held;
  for (const CollectionId id : cluster_.ListCollectionIds()) {
    if (!cluster_.GetRecord(id)->head) continue;
    CollectionSummary summary;
    if (const std::shared_ptr<Replica> replica = replicas_.Find(id)) {
      const Replica::Version version = replica->current();
      const Snapshot snapshot =
          replica->Assemble(*version, {std::from_range, std::views::keys(version->shards)})
              .snapshot;
      summary = CollectionSummary::Create(nullptr, snapshot);
      held.open_collection_count += version->shards.empty() ? 0 : 1;
      for (const SegmentView& view : snapshot.segments)
        held.unindexed_bytes += view.segment->file->resident_bytes() + view.update_bytes();
    }
    held.Add(summary);
  }
  held.CollectMetrics(add_metric);
  const v1::Node status = GetStatus(std::nullopt);
  add_metric("writable", "1 if writes are accepted, otherwise 0.",
             GetHealth().serves_writes ? 1 : 0);
  add_metric("nodes", "Members of the cluster, as this node sees them.",
             cluster_.GetMembers()->size());
  add_metric("assigned_shards", "Shards that are assigned to this node.", status.assigned_shards());
  add_metric("warm_shards", "Shards that this node has downloaded.", status.warm_shards());
  add_metric("led_collections", "Collections whose writes this node commits.",
             status.led_collections());
  add_metric("log_lag", "The most log entries that this node has yet to apply to one collection.",
             status.lag());
  add_metric("s3_requests_total", "Requests to the object store, retries included.",
             storage_->objects().request_count());
  add_metric("etcd_requests_total", "Requests to etcd, retries included.",
             storage_->etcd().request_count());
}

}  // namespace nearwell::distributed
