#include "server/distributed/cluster_view.h"

#include <spdlog/spdlog.h>

#include <ranges>

namespace nearwell::distributed {
namespace {

std::vector<std::string> SelectServingNodes(const ClusterView::Members& members) {
  std::vector<std::string> addresses;
  for (const auto& [address, node] : members) {
    if (!node.is_draining()) addresses.push_back(address);
  }
  return addresses;
}

// A malformed value counts as an empty one, since the view is only advice.
template <typename Message>
Message ParseOrDefault(const etcd::KeyValue& entry) {
  return ParseStored<Message>(entry.value).value_or(Message());
}

}  // namespace

Status ClusterView::Start(Listener listener) {
  listener_ = std::move(listener);
  ASSIGN_OR_RETURN(const etcd::Revision revision, Reload());
  thread_ = std::jthread(std::bind_front(&ClusterView::RunWatchLoop, this), revision);
  return OkStatus();
}

StatusOr<etcd::Revision> ClusterView::Reload() {
  ASSIGN_OR_RETURN(etcd::RangeResult result,
                   storage_.etcd().Range(etcd::KeyRange::FromPrefix(storage_.keys().state)));
  MutexLock lock(mutex_);
  ChangedIds changed_ids(std::from_range, std::views::keys(records_));
  members_ = std::make_shared<Members>();
  records_.clear();
  ids_by_key_.clear();
  placements_.clear();
  for (etcd::KeyValue& entry : result.entries) ApplyEvent({false, std::move(entry)}, changed_ids);
  lock.Unlock();
  std::ranges::for_each(changed_ids, listener_);
  return result.revision;
}

void ClusterView::RunWatchLoop(const std::stop_token& stop, etcd::Revision revision) {
  const auto apply_events = [this](std::span<const etcd::WatchEvent> events) {
    ChangedIds changed_ids;
    MutexLock lock(mutex_);
    for (const etcd::WatchEvent& event : events) ApplyEvent(event, changed_ids);
    lock.Unlock();
    std::ranges::for_each(changed_ids, listener_);
  };
  for (StatusOr<etcd::Revision> loaded = revision;; loaded = Reload()) {
    const Status status =
        loaded.ok() ? storage_.etcd().Watch(etcd::KeyRange::FromPrefix(storage_.keys().state),
                                            *loaded, stop, apply_events)
                    : loaded.status();
    if (stop.stop_requested()) return;
    if (absl::IsOutOfRange(status)) continue;
    spdlog::warn("cannot watch etcd: {}", GetStatusMessage(status));
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
}

void ClusterView::ApplyEvent(const etcd::WatchEvent& event, ChangedIds& changed_ids) {
  const Keys& keys = storage_.keys();
  const auto& [is_delete, entry] = event;
  const auto set_or_erase = [&](auto& map, const auto& key, auto value) {
    map[key] = std::move(value);
    if (is_delete) map.erase(key);
  };
  if (entry.key == keys.epoch) {
    storage_.ObserveEpoch(entry);
  } else if (entry.key.starts_with(keys.heads)) {
    ApplyHeadEvent(event, changed_ids);
  } else if (entry.key.starts_with(keys.nodes)) {
    auto members = std::make_shared<Members>(*members_);
    set_or_erase(*members, entry.key.substr(keys.nodes.size()),
                 ParseOrDefault<stored::NodeRecord>(entry));
    members_ = std::move(members);
    placements_.clear();
    changed_ids.insert_range(std::views::keys(records_));
  } else if (const auto leader = Keys::Parse(keys.leaders, entry.key)) {
    EditRecord(leader->id, changed_ids,
               [&](CollectionRecord& record) { record.leader = is_delete ? "" : entry.value; });
  } else if (const auto manifest = Keys::Parse(keys.manifests, entry.key)) {
    EditRecord(manifest->id, changed_ids, [&](CollectionRecord& record) {
      set_or_erase(
          record.manifests, static_cast<uint32_t>(ParseNumber(manifest->suffix)),
          CollectionRecord::Manifest{
              entry.mod_revision, ParseOrDefault<stored::ManifestPointer>(entry).state().weight()});
    });
  } else if (const auto warm = Keys::Parse(keys.warm, entry.key)) {
    EditRecord(warm->id, changed_ids, [&](CollectionRecord& record) {
      set_or_erase(
          record.warm_shards, std::string(warm->suffix),
          std::set<uint32_t>(std::from_range, ParseOrDefault<stored::WarmShards>(entry).shards()));
    });
  }
}

// A rename puts one key and deletes another, in either order.
void ClusterView::ApplyHeadEvent(const etcd::WatchEvent& event, ChangedIds& changed_ids) {
  StatusOr<Head> head = storage_.ParseHead(event.entry);
  const bool has_head = !event.is_delete && head.ok();
  if (const auto previous = ids_by_key_.extract(event.entry.key);
      previous && (!has_head || head->id() != previous.mapped())) {
    EditRecord(previous.mapped(), changed_ids, [&](CollectionRecord& record) {
      if (record.head && storage_.keys().heads + record.head->name == event.entry.key)
        record.head.reset();
    });
  }
  if (!has_head) return;
  ids_by_key_[event.entry.key] = head->id();
  EditRecord(head->id(), changed_ids,
             [&](CollectionRecord& record) { record.head = *std::move(head); });
}

void ClusterView::EditRecord(CollectionId id, ChangedIds& changed_ids,
                             absl::FunctionRef<void(CollectionRecord&)> edit) {
  std::shared_ptr<const CollectionRecord>& current = records_[id];
  auto record =
      current ? std::make_shared<CollectionRecord>(*current) : std::make_shared<CollectionRecord>();
  edit(*record);
  current = record;
  changed_ids.insert(id);
  if (record->head) return;
  placements_.erase(id);
  if (record->leader.empty() && record->manifests.empty() && record->warm_shards.empty())
    records_.erase(id);
}

std::shared_ptr<const ClusterView::Members> ClusterView::GetMembers() const {
  const MutexLock lock(mutex_);
  return members_;
}

std::vector<std::string> ClusterView::ListServingNodes() const {
  return SelectServingNodes(*GetMembers());
}

std::shared_ptr<const CollectionRecord> ClusterView::GetRecord(CollectionId id) const {
  const MutexLock lock(mutex_);
  const auto found = records_.find(id);
  return found == records_.end() ? std::make_shared<const CollectionRecord>() : found->second;
}

std::vector<CollectionId> ClusterView::ListCollectionIds() const {
  const MutexLock lock(mutex_);
  return {std::from_range, std::views::keys(records_)};
}

std::shared_ptr<const Placement> ClusterView::GetPlacement(
    const stored::CollectionHead& head) const {
  const MutexLock lock(mutex_);
  if (const auto found = placements_.find(head.id()); found != placements_.end())
    return found->second;
  auto placement = std::make_shared<const Placement>(AssignShards(
      head.id(), head.shard_count(), head.replica_count(), SelectServingNodes(*members_)));
  if (records_.contains(head.id())) placements_[head.id()] = placement;
  return placement;
}

}  // namespace nearwell::distributed
