#include "server/distributed/manifest_store.h"

#include <spdlog/spdlog.h>

#include <numeric>

#include "core/collection/manifest.h"
#include "core/collection/segment_format.h"
#include "core/shard/shard_changes.h"
#include "server/distributed/errors.h"

namespace nearwell::distributed {

StatusOr<ShardVersion> ManifestStore::Load(uint32_t shard) {
  SharedStorage& storage = engine_.storage;
  auto checkpoint = std::make_shared<Checkpoint>();
  ASSIGN_OR_RETURN(const std::optional<etcd::KeyValue> entry,
                   storage.Get(storage.keys().MakeManifestKey(collection_, shard)));
  if (!entry) return ShardVersion{{}, std::move(checkpoint)};
  ASSIGN_OR_RETURN(const auto pointer, ParseStored<stored::ManifestPointer>(entry->value));
  ASSIGN_OR_RETURN(const std::string bytes, storage.Download(pointer.manifest()));
  ASSIGN_OR_RETURN(const auto manifest, ParseStored<stored::ShardManifest>(bytes));
  checkpoint->revision = entry->mod_revision;
  checkpoint->state = pointer.state();

  Snapshot snapshot = schema_.CreateEmptySnapshot();
  ASSIGN_OR_RETURN(snapshot.segments, OpenSegments(manifest, *checkpoint));
  Amendments amendments{{}, manifest.updates()};
  const auto& deltas = manifest.deleted_sequence_deltas();
  std::partial_sum(deltas.begin(), deltas.end(), std::back_inserter(amendments.deleted_sequences));
  RETURN_IF_ERROR(amendments.ApplyTo(snapshot, engine_.resources.cache));
  return ShardVersion{std::move(snapshot.segments), std::move(checkpoint)};
}

StatusOr<std::vector<SegmentView>> ManifestStore::OpenSegments(
    const stored::ShardManifest& manifest, Checkpoint& checkpoint) {
  ASSIGN_OR_RETURN(const Manifest index, Manifest::Parse(manifest.index_manifest()));
  if (!std::cmp_equal(index.segments.size(), manifest.segments_size()))
    return MalformedError("manifest");
  const Status layout_status = index.CheckLayout(schema_.fields.size());
  Quantizers quantizers(index.quantizers.size());
  const auto open = [&](const Manifest::Entry& entry,
                        const SegmentObjects& objects) -> StatusOr<std::shared_ptr<const Segment>> {
    if (std::shared_ptr<const Segment> segment = FindOpenSegment(objects.file_id())) {
      if (segment->file->corrupted()) return absl::DataLossError("a page is corrupt");
      // Later segments that share a quantizer with this one must get the same instance.
      if (segment->file->id() == entry.file) {
        for (const auto& [quantizer_index, field] :
             std::views::zip(entry.quantizer_indices, segment->fields))
          quantizers[quantizer_index] = field.quantizer;
      }
      return segment;
    }
    RETURN_IF_ERROR(layout_status);
    RETURN_IF_ERROR(engine_.segments.OpenFile(entry.file, objects.pages().key(),
                                              objects.pages().size(),
                                              entry.GetDirectory(schema_.page_bytes).end_page()));
    return index.OpenEntry(entry, schema_, engine_.segments, engine_.resources.cache, quantizers);
  };

  std::vector<SegmentView> segments;
  for (const auto& [entry, objects] : std::views::zip(index.segments, manifest.segments())) {
    StatusOr<std::shared_ptr<const Segment>> segment = open(entry, objects);
    if (absl::IsDataLoss(segment.status())) {
      spdlog::warn("rebuilding segment {:016x} from its records: {}", objects.file_id(),
                   GetStatusMessage(segment.status()));
      segment = Rebuild(objects);
    }
    RETURN_IF_ERROR(segment.status());
    AddOpenSegment(objects.file_id(), *segment);
    const FileId file = (*segment)->file->id();
    checkpoint.objects[file] = objects;
    if (file != objects.file_id()) {
      checkpoint.objects[file].clear_pages();
      // A node of an earlier release does not publish only in order to restore its own layout.
      checkpoint.has_repairs = index.layout <= kSegmentLayout;
    }
    segments.push_back({*std::move(segment), nullptr});
  }
  return segments;
}

StatusOr<std::shared_ptr<const Segment>> ManifestStore::Rebuild(const SegmentObjects& objects) {
  ASSIGN_OR_RETURN(const std::string records, engine_.storage.Download(objects.records()));
  return builder_.BuildFromRecords(records, {objects.begin_sequence(), objects.end_sequence()});
}

Status ManifestStore::Publish(uint32_t shard, const Checkpoint& base, const stored::LogState& state,
                              std::span<const SegmentView> segments) {
  SharedStorage& storage = engine_.storage;
  const Epoch epoch = storage.epoch();
  stored::ShardManifest manifest;
  for (const SegmentView& view : segments) {
    SegmentObjects& objects = *manifest.add_segments();
    if (const auto found = base.objects.find(view.segment->file->id()); found != base.objects.end())
      objects = found->second;
    RETURN_IF_ERROR(UploadSegment(view.segment, epoch, objects));
  }
  manifest.set_index_manifest(Manifest::Create(segments, state.next_sequence()).Serialize());
  ASSIGN_OR_RETURN(Amendments amendments, Amendments::Create(segments));
  std::adjacent_difference(
      amendments.deleted_sequences.begin(), amendments.deleted_sequences.end(),
      google::protobuf::RepeatedFieldBackInserter(manifest.mutable_deleted_sequence_deltas()));
  manifest.set_updates(std::move(amendments.updates));
  stored::ManifestPointer pointer;
  *pointer.mutable_state() = state;
  ASSIGN_OR_RETURN(*pointer.mutable_manifest(),
                   storage.Upload("manifest", epoch, manifest.SerializeAsString()));

  // While `base` is current it keeps the old objects alive, and the epoch does so for the new ones.
  const std::string key = storage.keys().MakeManifestKey(collection_, shard);
  ASSIGN_OR_RETURN(const etcd::TransactionResult result,
                   storage.etcd().Commit({.conditions = {{etcd::Compare::Kind::kModRevisionEquals,
                                                          key, base.revision},
                                                         storage.RequireEpoch(epoch)},
                                          .puts = {{key, pointer.SerializeAsString()}},
                                          .reads_on_failure = {key, storage.keys().epoch}}));
  if (result.succeeded ||
      result.reads[0].value_or(etcd::KeyValue()).value == pointer.SerializeAsString())
    return OkStatus();
  storage.ObserveEpoch(result.reads[1].value_or(etcd::KeyValue()));
  if (storage.epoch() >= epoch + SharedStorage::kEpochLifetime) {
    spdlog::warn("an upload of segments took longer than --gc-seconds, and must be repeated");
  }
  return MakeConflictError("the shard changed during its build");
}

Status ManifestStore::UploadSegment(const std::shared_ptr<const Segment>& segment, Epoch epoch,
                                    SegmentObjects& objects) {
  if (!objects.has_records()) {
    const MemoryReservation reservation = engine_.resources.cache.Reserve(segment->item_bytes);
    ASSIGN_OR_RETURN(const std::string records, EncodeRecords(segment));
    ASSIGN_OR_RETURN(*objects.mutable_records(), engine_.storage.Upload("records", epoch, records));
  }
  if (objects.has_pages()) return OkStatus();
  const FileId file = segment->file->id();
  objects.set_file_id(file);
  objects.set_begin_sequence(segment->range.begin);
  objects.set_end_sequence(segment->range.end);
  objects.mutable_pages()->set_key(engine_.storage.MakeObjectKey("pages", epoch, file));
  ASSIGN_OR_RETURN(const uint64_t size, engine_.segments.Upload(file, objects.pages().key()));
  objects.mutable_pages()->set_size(size);
  AddOpenSegment(file, segment);
  return OkStatus();
}

std::shared_ptr<const Segment> ManifestStore::FindOpenSegment(FileId file) {
  const MutexLock lock(mutex_);
  const auto found = open_segments_.find(file);
  return found == open_segments_.end() ? nullptr : found->second.lock();
}

void ManifestStore::AddOpenSegment(FileId file, const std::shared_ptr<const Segment>& segment) {
  const MutexLock lock(mutex_);
  // A sweep of the closed ones is amortized over the additions.
  if (std::has_single_bit(open_segments_.size()))
    std::erase_if(open_segments_, [](const auto& entry) { return entry.second.expired(); });
  open_segments_[file] = segment;
}

}  // namespace nearwell::distributed
