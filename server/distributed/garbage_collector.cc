#include "server/distributed/garbage_collector.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "base/bytes.h"
#include "server/distributed/errors.h"

namespace nearwell::distributed {

void GarbageCollector::SchedulePins() {
  pin_queue_.Schedule(
      0, JobQueue::Clock::now() + JobQueue::Clock::duration(interval_) / 4,
      [this](const TaskContext& /*context*/) {
        // An etcd request is limited to 1.5 MiB.
        constexpr size_t kMaxPinBytes = size_t{1} << 20;
        const std::pair pins(
            membership_.lease(),
            std::string(AsBytes(segments_.ListPartialFiles()).substr(0, kMaxPinBytes)));
        const etcd::Transaction transaction = {
            .puts = {{storage_.keys().pins + membership_.address(), pins.second, pins.first}}};
        if (pins != published_pins_ && storage_.etcd().Commit(transaction).ok())
          published_pins_ = pins;
        SchedulePins();
      });
}

void GarbageCollector::ScheduleRound() {
  queue_.Schedule(0, JobQueue::Clock::now() + interval_, [this](const TaskContext& context) {
    const Status status = CatchExceptions([&] { return RunRound(); });
    if (!status.ok() && !IsConflict(status) && context.Check().ok())
      spdlog::warn("garbage collection failed, and will be retried: {}", GetStatusMessage(status));
    ScheduleRound();
  });
}

Status GarbageCollector::RunRound() {
  ASSIGN_OR_RETURN(
      const Membership::Holder holder,
      membership_.FindOrClaimRole(storage_.keys().collector, !membership_.is_draining()));
  const bool is_collector = holder.address == membership_.address();
  // A new collector waits for one interval, so that no epoch is shorter than that.
  if (!std::exchange(was_collector_, is_collector) || !is_collector) {
    previous_.reset();
    return OkStatus();
  }
  ASSIGN_OR_RETURN(const Epoch epoch, AdvanceEpoch());
  // SharedLog relies on a new epoch between the commit of an entry and its removal.
  if (previous_) RETURN_IF_ERROR(TrimKeys(epoch, *previous_));
  ASSIGN_OR_RETURN(References current, ReadReferences());
  const std::optional<References> previous = std::exchange(previous_, std::move(current));
  if (!previous) return OkStatus();
  RETURN_IF_ERROR(storage_.etcd().Compact(previous->revision));
  if (const Status& status = previous_->manifest_status; !status.ok())
    return Error(StatusCode::kDataLoss, "no object is deleted while a manifest is unreadable: {}",
                 GetStatusMessage(status));
  return previous->manifest_status.ok() ? DeleteObjects(epoch, *previous, *previous_) : OkStatus();
}

StatusOr<Epoch> GarbageCollector::AdvanceEpoch() {
  const std::string& key = storage_.keys().epoch;
  ASSIGN_OR_RETURN(const std::optional<etcd::KeyValue> entry, storage_.Get(key));
  if (!entry)
    return absl::FailedPreconditionError("the cluster's keys have been deleted from etcd");
  const Epoch epoch = ParseNumber(entry->value) + 1;
  ASSIGN_OR_RETURN(const etcd::TransactionResult result,
                   storage_.etcd().Commit({.conditions = {{etcd::Compare::Kind::kModRevisionEquals,
                                                           key, entry->mod_revision}},
                                           .puts = {{key, FormatNumber(epoch)}}}));
  if (!result.succeeded) return MakeConflictError("the epoch has changed");
  return epoch;
}

Status GarbageCollector::TrimKeys(Epoch epoch, const References& previous) {
  const Keys& keys = storage_.keys();
  std::vector<etcd::KeyRange> ranges;
  if (epoch >= SharedStorage::kMarkerLifetime)
    ranges.push_back({keys.operations,
                      keys.operations + FormatNumber(epoch - SharedStorage::kMarkerLifetime + 1)});
  for (const auto& [id, position] : previous.sealed_positions)
    ranges.push_back({keys.MakeLogKey(id, 0), keys.MakeLogKey(id, position + 1)});
  for (const CollectionId id : previous.dropped_ids) {
    for (const std::string& directory : {keys.log, keys.manifests, keys.leaders})
      ranges.push_back(etcd::KeyRange::FromPrefix(Keys::Make(directory, id)));
  }
  // By default, etcd allows 128 operations in a transaction.
  constexpr size_t kRangesPerTransaction = 96;
  for (const auto chunk : ranges | std::views::chunk(kRangesPerTransaction))
    RETURN_IF_ERROR(storage_.etcd().Commit({.deletes = {std::from_range, chunk}}).status());
  return OkStatus();
}

StatusOr<GarbageCollector::References> GarbageCollector::ReadReferences() {
  const Keys& keys = storage_.keys();
  References references;
  const auto read = [&](const std::string& directory) -> StatusOr<std::vector<etcd::KeyValue>> {
    ASSIGN_OR_RETURN(
        etcd::RangeResult result,
        storage_.etcd().Range(etcd::KeyRange::FromPrefix(directory), references.revision));
    if (references.revision == 0) references.revision = result.revision;
    return std::move(result.entries);
  };
  ASSIGN_OR_RETURN(const std::vector<etcd::KeyValue> heads, read(keys.heads));
  ASSIGN_OR_RETURN(const std::vector<etcd::KeyValue> manifests, read(keys.manifests));
  ASSIGN_OR_RETURN(const std::vector<etcd::KeyValue> log, read(keys.log));
  ASSIGN_OR_RETURN(const std::vector<etcd::KeyValue> leaders, read(keys.leaders));

  ASSIGN_OR_RETURN(const std::vector<etcd::KeyValue> pins, read(keys.pins));
  for (const etcd::KeyValue& entry : pins) {
    for (size_t offset = 0; offset + sizeof(FileId) <= entry.value.size(); offset += sizeof(FileId))
      references.pinned_files.insert(LoadUnaligned<FileId>(&entry.value[offset]));
  }

  // A shard that has no manifest is at position 0.
  std::map<CollectionId, std::vector<uint64_t>> shard_positions;
  for (const etcd::KeyValue& entry : heads) {
    ASSIGN_OR_RETURN(const Head head, storage_.ParseHead(entry));
    references.object_keys.insert(head.record.config().key());
    shard_positions[head.id()].resize(std::max(head.record.shard_count(), 1U));
  }
  const auto parse_key = [&](const std::string& directory, const etcd::KeyValue& entry) {
    const Keys::CollectionKey key =
        Keys::Parse(directory, entry.key).value_or(Keys::CollectionKey());
    if (!shard_positions.contains(key.id)) references.dropped_ids.insert(key.id);
    return key;
  };
  for (const etcd::KeyValue& entry : leaders) parse_key(keys.leaders, entry);
  for (const etcd::KeyValue& entry : log) {
    parse_key(keys.log, entry);
    ASSIGN_OR_RETURN(const auto pointer, ParseStored<stored::LogPointer>(entry.value));
    references.object_keys.insert(pointer.key());
  }
  for (const etcd::KeyValue& entry : manifests) {
    const auto [id, suffix] = parse_key(keys.manifests, entry);
    const auto positions = shard_positions.find(id);
    if (positions == shard_positions.end()) continue;
    ASSIGN_OR_RETURN(const auto pointer, ParseStored<stored::ManifestPointer>(entry.value));
    positions->second.at(ParseNumber(suffix)) = pointer.state().position();
    references.manifest_status.Update(AddManifest(pointer.manifest(), references));
  }
  for (const auto& [id, positions] : shard_positions)
    references.sealed_positions[id] = std::ranges::min(positions);
  return references;
}

Status GarbageCollector::AddManifest(const stored::ObjectRef& manifest, References& references) {
  std::vector<std::string> object_keys;
  if (previous_ && previous_->manifest_objects.contains(manifest.key())) {
    object_keys = previous_->manifest_objects[manifest.key()];
  } else {
    ASSIGN_OR_RETURN(const std::string bytes, storage_.Download(manifest));
    ASSIGN_OR_RETURN(const auto parsed, ParseStored<stored::ShardManifest>(bytes));
    for (const stored::ShardManifest::Segment& segment : parsed.segments())
      object_keys.append_range(std::array{segment.pages().key(), segment.records().key()});
  }
  references.object_keys.insert(manifest.key());
  references.object_keys.insert_range(object_keys);
  references.manifest_objects[manifest.key()] = std::move(object_keys);
  return OkStatus();
}

Status GarbageCollector::DeleteObjects(Epoch epoch, const References& previous,
                                       const References& current) {
  const auto is_expired = [&](std::string_view key) { return storage_.IsExpired(key, epoch); };
  std::vector<std::string> garbage;
  // Keys begin with their epoch, so the listing can stop at the first recent one.
  RETURN_IF_ERROR(storage_.objects().List(storage_.GetObjectPrefix(), [&](std::string_view key) {
    if (!is_expired(key)) return false;
    const bool is_pinned =
        current.pinned_files.contains(ParseNumber(key.substr(key.rfind('-') + 1)));
    if (!is_pinned && !current.object_keys.contains(key) && !previous.object_keys.contains(key))
      garbage.emplace_back(key);
    return true;
  }));
  RETURN_IF_ERROR(storage_.objects().Delete(garbage));
  return storage_.objects().AbortUploads(is_expired);
}

}  // namespace nearwell::distributed
