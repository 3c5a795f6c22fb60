#include "core/collection/recovery.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "core/collection/attribute_updates.h"
#include "core/collection/build_step.h"
#include "core/collection/manifest.h"
#include "core/collection/record_buffer.h"
#include "core/collection/segment_format.h"
#include "core/collection/statistics.h"
#include "core/collection/tail.h"
#include "storage/page_store.h"

namespace nearwell {
namespace {

// Opens the segments of a manifest, and rebuilds those that cannot be opened.
class SegmentLoader {
 public:
  SegmentLoader(const CollectionState& state, const Manifest& manifest, Snapshot& snapshot)
      : state_(state),
        resources_(state.resources),
        manifest_(manifest),
        snapshot_(snapshot),
        quantizers_(manifest.quantizers.size()) {}

  // Adds the segments to the snapshot, and their live items to its statistics.
  Status Run() && {
    std::vector<FileId> replaced_files;
    for (const Manifest::Entry& entry : manifest_.segments) {
      Status status = Open(entry);
      if (status.ok()) continue;
      if (!absl::IsDataLoss(status)) return status;
      spdlog::warn("{}: rebuilding segment {} from its records: {}", state_.schema.config.name,
                   entry.file, GetStatusMessage(status));
      RETURN_IF_ERROR(Rebuild(entry));
      replaced_files.push_back(entry.file);
    }
    if (replaced_files.empty()) return OkStatus();
    Store& store = *resources_.store;
    Store::Batch batch(store, state_.id);
    batch.PutManifest(Manifest::Create(snapshot_.segments, manifest_.sealed_end).Serialize());
    RETURN_IF_ERROR(store.Commit(batch));
    for (const SegmentView& view : snapshot_.segments) view.segment->file->set_obsolete(false);
    for (const FileId file : replaced_files) store.pages().MarkForErasure(file);
    store.pages().EraseMarkedFiles();
    return OkStatus();
  }

 private:
  Status Open(const Manifest::Entry& entry) {
    RETURN_IF_ERROR(manifest_.CheckLayout(snapshot_.spaces.size()));
    ASSIGN_OR_RETURN(std::shared_ptr<const Segment> segment,
                     manifest_.OpenEntry(entry, state_.schema, resources_.store->pages(),
                                         resources_.cache, quantizers_));
    ASSIGN_OR_RETURN(const std::vector<Sequence> tombstones,
                     resources_.store->ListTombstones(state_.id, entry.range));
    return Add(std::move(segment), tombstones);
  }

  Status Rebuild(const Manifest::Entry& entry) {
    if (final_spaces_.empty()) {
      ASSIGN_OR_RETURN(final_spaces_, ComputeSpacesFromRecords(state_));
    }
    TaskContext context;
    context.workers = &resources_.workers;
    const size_t estimated_bytes = 2 * size_t{entry.directory_page} * state_.schema.page_bytes;
    ASSIGN_OR_RETURN(
        const MemoryReservation admission,
        resources_.scheduler.AdmitStep(BuildPriority::kSeal, estimated_bytes, context));
    ASSIGN_OR_RETURN(std::shared_ptr<const Segment> segment,
                     BuildFromRecords(state_, final_spaces_, entry.range,
                                      Quantizers(final_spaces_.size()), context));
    return segment ? Add(std::move(segment), {}) : OkStatus();
  }

  // A failure leaves the snapshot unchanged.
  Status Add(std::shared_ptr<const Segment> segment, std::span<const Sequence> tombstones) {
    Snapshot added{snapshot_.spaces, snapshot_.dimensions, {{std::move(segment), nullptr}}};
    RETURN_IF_ERROR(MarkDeleted(tombstones, added).status());
    RETURN_IF_ERROR(AddLiveItemsToStatistics(added));
    snapshot_.spaces = std::move(added.spaces);
    snapshot_.segments.push_back(std::move(added.segments.front()));
    return OkStatus();
  }

  const CollectionState& state_;
  Resources& resources_;
  const Manifest& manifest_;
  Snapshot& snapshot_;
  Quantizers quantizers_;  // Parallel to those of the manifest.
  Spaces final_spaces_;    // These include the segments that are not loaded yet.
};

// Loads the unsealed records into `version`. Its next_sequence is past every tombstone on entry,
// and also past every record on return.
Status LoadTail(const CollectionState& state, CollectionVersion& version) {
  constexpr size_t kChunkBytes = size_t{4} << 20;
  RecordBuffer chunk;
  Sequence loaded_end = version.sealed_end;
  const auto append_chunk = [&](Sequence end) {
    Status status = AppendToTail(chunk.records(), {std::exchange(loaded_end, end), end},
                                 state.schema, state.resources.cache, version);
    chunk.Clear();
    return status;
  };
  RETURN_IF_ERROR(state.resources.store->ScanRecords(
      state.id, {.begin = version.sealed_end}, [&](const Record& record) {
        chunk.Add(record);
        version.next_sequence = std::max(version.next_sequence, record.sequence + 1);
        return chunk.item_bytes() < kChunkBytes ? OkStatus() : append_chunk(record.sequence + 1);
      }));
  if (loaded_end < version.next_sequence) RETURN_IF_ERROR(append_chunk(version.next_sequence));

  Snapshot tail = version.snapshot;
  std::erase_if(tail.segments, [](const SegmentView& view) { return view.segment->sealed(); });
  RETURN_IF_ERROR(AddLiveItemsToStatistics(tail));
  version.snapshot.spaces = std::move(tail.spaces);
  return OkStatus();
}

}  // namespace

StatusOr<CollectionVersion> Recover(const CollectionState& state, const Dimensions& dimensions,
                                    const StoredCollection& stored) {
  ASSIGN_OR_RETURN(const Manifest manifest, Manifest::Parse(stored.manifest));
  ASSIGN_OR_RETURN(const std::vector<Sequence> tombstones,
                   state.resources.store->ListTombstones(state.id, {.begin = manifest.sealed_end}));
  CollectionVersion version{.snapshot = {state.schema.CreateEmptySnapshot().spaces, dimensions},
                            .config = std::make_shared<const CollectionConfig>(state.schema.config),
                            .lifecycle = CollectionVersion::Lifecycle::kCommitted,
                            .last_write_time = std::chrono::steady_clock::now()};
  version.sealed_end = manifest.sealed_end;
  version.next_sequence = tombstones.empty() ? manifest.sealed_end : tombstones.back() + 1;

  RETURN_IF_ERROR(SegmentLoader(state, manifest, version.snapshot).Run());
  RETURN_IF_ERROR(LoadTail(state, version));
  RETURN_IF_ERROR(LoadAttributeUpdates(state, {}, version));
  ReserveStatisticsMemory(state.resources.cache, version.snapshot.spaces,
                          version.statistics_memory);
  return version;
}

}  // namespace nearwell
