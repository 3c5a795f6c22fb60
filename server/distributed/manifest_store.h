#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "core/shard/shard_builder.h"
#include "server/distributed/engine.h"

namespace nearwell::distributed {

// A manifest that has been loaded. A shard that has none yet has an empty one at revision 0.
struct Checkpoint {
  etcd::Revision revision = 0;
  stored::LogState state;
  std::chrono::steady_clock::time_point load_time = std::chrono::steady_clock::now();
  // The objects of each sealed segment. One that this node has had to rebuild has no pages.
  std::map<FileId, stored::ShardManifest::Segment> objects;
  // Whether a new manifest would spare other nodes such a rebuild.
  bool has_repairs = false;
};

// One shard at one position of the log: a checkpoint, with the later entries applied. Immutable.
struct ShardVersion {
  std::vector<SegmentView> segments;
  std::shared_ptr<const Checkpoint> checkpoint;

  bool HasCorruptSegment() const {
    return std::ranges::any_of(
        segments, [](const SegmentView& view) { return view.segment->file->corrupted(); });
  }
};

// Loads and publishes the manifests of one collection's shards. Thread-safe.
class ManifestStore {
 public:
  ManifestStore(Engine& engine, CollectionId collection, const Schema& schema,
                const ShardBuilder& builder)
      : engine_(engine), collection_(collection), schema_(schema), builder_(builder) {}

  // Returns `shard` as of its current manifest. It reuses the segments that are open, and rebuilds
  // from its records any that is corrupt or has another layout.
  StatusOr<ShardVersion> Load(uint32_t shard);

  // Uploads the new ones of `segments`, which are all of `shard` at `state` and are sealed, and
  // then makes them its manifest. Returns a conflict if that is no longer `base`.
  Status Publish(uint32_t shard, const Checkpoint& base, const stored::LogState& state,
                 std::span<const SegmentView> segments);

 private:
  using SegmentObjects = stored::ShardManifest::Segment;

  StatusOr<std::vector<SegmentView>> OpenSegments(const stored::ShardManifest& manifest,
                                                  Checkpoint& checkpoint);
  StatusOr<std::shared_ptr<const Segment>> Rebuild(const SegmentObjects& objects);
  // Uploads whichever of the pages and the records `objects` lacks.
  Status UploadSegment(const std::shared_ptr<const Segment>& segment, Epoch epoch,
                       SegmentObjects& objects);

  // The key is the file id in the manifest, which a rebuilt segment does not have itself.
  std::shared_ptr<const Segment> FindOpenSegment(FileId file);
  void AddOpenSegment(FileId file, const std::shared_ptr<const Segment>& segment);

  Engine& engine_;
  const CollectionId collection_;
  const Schema& schema_;
  const ShardBuilder& builder_;
  Mutex mutex_;
  std::map<FileId, std::weak_ptr<const Segment>> open_segments_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell::distributed
