#include "core/collection/collection.h"

#include "core/collection/item_visitor.h"
#include "core/collection/recovery.h"
#include "core/collection/write_group.h"

namespace nearwell {

namespace {

using Transaction = CollectionState::Transaction;

size_t SumItemBytes(const Snapshot& snapshot) {
  size_t bytes = 0;
  for (const SegmentView& view : snapshot.segments) bytes += view.segment->item_bytes;
  return bytes;
}

// Sets `resolved` to the item of `snapshot` with `id`, or clears it if there is none.
Status ResolveInSnapshot(std::shared_ptr<const Snapshot> snapshot, std::string_view id,
                         Collection::ResolvedItem& resolved) {
  resolved = {};
  ASSIGN_OR_RETURN(const std::optional<ItemRef> item, snapshot->FindById(id));
  if (!item) return OkStatus();
  IoCounters io;
  ASSIGN_OR_RETURN(const PinnedItem stored, snapshot->ReadItem(*item, kAllFields, io));
  ASSIGN_OR_RETURN(const Sequence sequence, snapshot->GetSegment(*item).ReadSequence(item->slot));
  resolved = {std::move(snapshot), std::string(stored.view().object), sequence};
  return OkStatus();
}

// Returns whether `id_count` items are cheaper to read from the segments of `snapshot` than from
// the records. Cached pages are several times as fast, but a lookup reads many, and in each
// segment.
bool PrefersSegments(const Snapshot& snapshot, size_t id_count, MemoryBudget memory) {
  constexpr size_t kMinIdCount = 64;
  constexpr size_t kMaxSegmentCount = 8;
  if (id_count < kMinIdCount || snapshot.segments.size() > kMaxSegmentCount) return false;
  size_t bytes = 0;
  for (const SegmentView& view : snapshot.segments) bytes += view.segment->bytes;
  return bytes <= memory.page_cache_bytes() / 4;
}

// Finds the items of `ids` and loads their pages, so that an unreadable one is detected before any
// item is sent.
StatusOr<std::vector<std::optional<ItemRef>>> LoadItems(const Snapshot& snapshot,
                                                        std::span<const std::string_view> ids) {
  std::vector<std::optional<ItemRef>> items;
  for (const std::string_view id : ids) {
    ASSIGN_OR_RETURN(items.emplace_back(), snapshot.FindById(id));
  }
  RETURN_IF_ERROR(VisitItems(snapshot, items, [](const Record& /*record*/) { return OkStatus(); }));
  return items;
}

}  // namespace

StatusOr<std::shared_ptr<Collection>> Collection::CreateUncommitted(CollectionId id, Schema schema,
                                                                    Resources& resources) {
  std::shared_ptr<Collection> collection(new Collection(id, std::move(schema), resources));
  CollectionState& state = collection->state_;
  state.Initialize({.snapshot = state.schema.CreateEmptySnapshot(),
                    .config = std::make_shared<const CollectionConfig>(state.schema.config)});
  // The manifest is written first, so that a restart finds and purges an uncommitted collection.
  RETURN_IF_ERROR(state.Update([](Transaction& transaction) {
    transaction.changes_manifest = true;
    return OkStatus();
  }));
  state.tail().SetOwner(collection);
  return collection;
}

StatusOr<std::shared_ptr<Collection>> Collection::Open(CollectionId id, Resources& resources) {
  ASSIGN_OR_RETURN(const StoredCollection stored, resources.store->ReadCollection(id));
  ASSIGN_OR_RETURN(auto parsed, CollectionConfig::Parse(stored.config));
  ASSIGN_OR_RETURN(Schema schema, Schema::Create(std::move(parsed.first)));
  std::shared_ptr<Collection> collection(new Collection(id, std::move(schema), resources));
  CollectionState& state = collection->state_;
  ASSIGN_OR_RETURN(CollectionVersion version, Recover(state, /*dimensions=*/parsed.second, stored));
  state.Initialize(std::move(version));
  state.tail().SetOwner(collection);
  collection->MaybeScheduleBuilds();
  return collection;
}

bool Collection::HasSnapshotReaders() const {
  const std::shared_ptr<const CollectionVersion> version = state_.current();
  // The state and `version` are two references. Older versions and filtered snapshots share
  // segments.
  return version.use_count() > 2 ||
         std::ranges::any_of(version->snapshot.segments,
                             [](const SegmentView& view) { return view.segment.use_count() > 1; });
}

StatusOr<WriteResult> Collection::Apply(const Write& write, const TaskContext& context) {
  if (write.adds_data()) RETURN_IF_ERROR(StallForTailMemory(context));
  RETURN_IF_ERROR(context.Check());
  RETURN_IF_ERROR(CheckItems(write.upserts, schema(), state_.snapshot()->dimensions).status());
  const auto commit = [this](std::span<PendingWrite* const>& writes) {
    return state_.Update([&](Transaction& transaction) {
      WriteGroup group(schema(), resources(), transaction.next, transaction.batch);
      group.StagePrefix(writes);
      return group.Flush();
    });
  };
  ASSIGN_OR_RETURN(WriteResult result, write_queue_.Apply(write, context, commit));
  MaybeScheduleBuilds();
  return result;
}

Status Collection::Get(std::span<const std::string_view> ids, RecordVisitor visitor) const {
  if (const std::shared_ptr<const Snapshot> current = state_.GetSnapshotUnlessCommitting();
      current && PrefersSegments(*current, ids.size(), resources().memory)) {
    RETURN_IF_ERROR(state_.CheckNotDropped());
    // The records remain readable if a page is not.
    if (const auto items = LoadItems(*current, ids); items.ok())
      return VisitItems(*current, *items, visitor);
  }
  Status status = store().FindRecords(id(), ids, visitor);
  // The records of a dropped collection are erased non-atomically, so the result may be partial.
  return state_.dropped() ? state_.CheckNotDropped() : status;
}

Status Collection::Export(RecordVisitor visitor) const {
  RETURN_IF_ERROR(store().ScanRecords(id(), {}, visitor));
  // Without this check, a drop just before the scan would look like an empty collection.
  return state_.CheckNotDropped();
}

StatusOr<Collection::ResolvedItem> Collection::Resolve(std::string_view id) {
  ResolvedItem resolved;
  const auto read_item = [&]() -> Status {
    resolved = {};
    const Status status = Get({&id, 1}, [&](const Record& record) {
      resolved = {snapshot(), std::string(record.item.object), record.sequence};
      return OkStatus();
    });
    // A search that began before the collection was replaced must not fail.
    RETURN_IF_ERROR(state_.dropped() ? ResolveInSnapshot(snapshot(), id, resolved) : status);
    return resolved.snapshot ? OkStatus() : MakeItemNotFoundError(id);
  };
  RETURN_IF_ERROR(read_item());
  ASSIGN_OR_RETURN(const std::optional<ItemRef> item, resolved.snapshot->Find(resolved.sequence));
  // The store is ahead of the snapshot while a write is being committed.
  if (!item || !resolved.snapshot->segments[item->segment].IsLive(item->slot))
    RETURN_IF_ERROR(state_.ReadBetweenUpdates(read_item));
  return resolved;
}

Status Collection::BuildSegments(BuildGoal goal, const TaskContext& context) {
  Status status = indexer_.Run(goal, context);
  MaybeScheduleBuilds();
  return status;
}

StatusOr<std::shared_ptr<const Snapshot>> Collection::GetIndexedSnapshot(
    const TaskContext& context) {
  uint64_t unindexed_count = 0;
  for (const auto current = snapshot(); const SegmentView& view : current->segments) {
    unindexed_count += view.segment->sealed() ? 0 : view.live();
  }
  // A failure to seal, as on a full disk, is ignored because the tail can still be scanned.
  if (unindexed_count >= resources().sealing.min_item_count)
    BuildSegments(BuildGoal::kSeal, context).IgnoreError();
  RETURN_IF_ERROR(context.Check());
  RETURN_IF_ERROR(state_.CheckNotDropped());
  return snapshot();
}

Status Collection::CommitConfig() {
  return state_.Update([](Transaction& transaction) {
    transaction.next.lifecycle = CollectionVersion::Lifecycle::kCommitted;
    return OkStatus();
  });
}

Status Collection::Rename(const std::string& name, std::optional<CollectionId> replaced) {
  return state_.Update([&](Transaction& transaction) {
    auto config = std::make_shared<CollectionConfig>(*transaction.next.config);
    config->name = name;
    transaction.next.config = std::move(config);
    if (replaced) transaction.batch.EraseConfig(*replaced);
    return OkStatus();
  });
}

Status Collection::Drop(bool only_if_empty, absl::FunctionRef<Status()> erase_config) {
  RETURN_IF_ERROR(state_.Update([&](Transaction& transaction) {
    if (const uint64_t item_count = transaction.next.snapshot.CountItems();
        only_if_empty && item_count > 0) {
      return MakeCollectionNotEmptyError(state_.name(), item_count);
    }
    transaction.next.lifecycle = CollectionVersion::Lifecycle::kDropped;
    return erase_config();
  }));
  CancelBuilds();
  store().RequestPurge(id(), SumItemBytes(*snapshot()));
  return OkStatus();
}

}  // namespace nearwell
