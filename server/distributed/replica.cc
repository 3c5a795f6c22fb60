#include "server/distributed/replica.h"

#include <absl/cleanup/cleanup.h>

#include <ranges>

#include "base/concurrent_io.h"
#include "core/collection/statistics.h"
#include "core/runtime/sampling.h"
#include "core/shard/shard_changes.h"
#include "server/distributed/errors.h"

namespace nearwell::distributed {
namespace {

// A version is retained for this long after the next one, for the calls that read its head.
constexpr std::chrono::seconds kVersionRetention{3};
constexpr size_t kMaxRetainedVersions = 512;
// With a longer backlog than this, loading the current manifests is faster than a replay.
constexpr uint64_t kMaxReplayedEntries = 4096;
constexpr size_t kShardLoadConcurrency = 8;

StatusOr<CollectionConfig> DownloadConfig(SharedStorage& storage,
                                          const stored::CollectionHead& head) {
  ASSIGN_OR_RETURN(const std::string bytes, storage.Download(head.config()));
  ASSIGN_OR_RETURN(auto parsed, CollectionConfig::Parse(bytes));
  return std::move(parsed.first);
}

Dimensions GetDimensions(const stored::LogState& state, const Schema& schema) {
  Dimensions dimensions(state.dimensions().begin(), state.dimensions().end());
  dimensions.resize(schema.fields.size());
  return dimensions;
}

}  // namespace

StatusOr<std::shared_ptr<Replica>> Replica::Create(Engine& engine,
                                                   const stored::CollectionHead& head) {
  if (head.shard_count() == 0) return MalformedError("collection head");
  ASSIGN_OR_RETURN(CollectionConfig config, DownloadConfig(engine.storage, head));
  ASSIGN_OR_RETURN(Schema schema, Schema::Create(std::move(config)));
  return std::shared_ptr<Replica>(new Replica(engine, head, std::move(schema)));
}

Replica::Replica(Engine& engine, const stored::CollectionHead& head, Schema schema)
    : engine_(engine),
      id_(head.id()),
      schema_(std::move(schema)),
      all_shards_(MakeIndexRange(head.shard_count())),
      needs_statistics_(HasStatistics(schema_.CreateEmptySnapshot())),
      builder_(schema_, head.shard_count(), engine.resources, engine.scheduler, engine.segments),
      controls_(head.shard_count()),
      history_{
          std::make_shared<const ReplicaVersion>(head.log(), schema_.CreateEmptySnapshot().spaces)},
      config_key_(head.config().key()),
      config_(std::make_shared<const CollectionConfig>(schema_.config)) {}

StatusOr<std::shared_ptr<const CollectionConfig>> Replica::GetConfig(
    const stored::CollectionHead& head, const std::string& name) {
  MutexLock lock(mutex_);
  std::shared_ptr<const CollectionConfig> cached =
      config_key_ == head.config().key() ? config_ : nullptr;
  if (cached && cached->name == name) return cached;
  lock.Unlock();
  ASSIGN_OR_RETURN(CollectionConfig config,
                   cached ? *cached : DownloadConfig(engine_.storage, head));
  config.name = name;
  lock.Lock();
  config_key_ = head.config().key();
  return config_ = std::make_shared<const CollectionConfig>(std::move(config));
}

Replica::Version Replica::current() const {
  const MutexLock lock(mutex_);
  return history_.back();
}

Replica::Version Replica::FindVersion(uint64_t position, bool allows_later,
                                      const ShardList& shards) const {
  const MutexLock lock(mutex_);
  const auto found =
      allows_later ? std::prev(history_.end())
                   : std::ranges::lower_bound(history_, position, {}, [](const Version& version) {
                       return version->state.position();
                     });
  if (found == history_.end()) return nullptr;
  const ReplicaVersion& version = **found;
  const bool has_position =
      allows_later ? version.state.position() >= position : version.state.position() == position;
  const bool has_shards = needs_statistics_
                              ? version.has_statistics
                              : std::ranges::includes(std::views::keys(version.shards), shards);
  return has_position && has_shards ? *found : nullptr;
}

StatusOr<Replica::Version> Replica::GetLatestVersion(const stored::LogState& state,
                                                     const ShardList& shards) {
  return GetVersion(state, /*allows_later=*/true, shards);
}

StatusOr<Replica::Version> Replica::GetExactVersion(const stored::LogState& state,
                                                    const ShardList& shards) {
  return GetVersion(state, /*allows_later=*/false, shards);
}

StatusOr<Replica::Version> Replica::GetVersion(const stored::LogState& state, bool allows_later,
                                               const ShardList& requested_shards) {
  if (requested_shards.empty())
    return std::make_shared<const ReplicaVersion>(state, schema_.CreateEmptySnapshot().spaces);
  const ShardList& shards = needs_statistics_ ? all_shards_ : requested_shards;
  const auto record_use = [&] {
    for (const Clock::time_point now = Clock::now(); const uint32_t shard : shards)
      controls_[shard].last_use_time = now;
  };
  record_use();
  if (Version version = FindVersion(state.position(), allows_later, shards)) return version;

  RETURN_IF_ERROR(CatchUp(state));
  ShardList closed_shards;
  std::ranges::set_difference(shards,
                              std::vector(std::from_range, std::views::keys(current()->shards)),
                              std::back_inserter(closed_shards));
  RETURN_IF_ERROR(ForEachConcurrently(closed_shards.size(), kShardLoadConcurrency, [&](size_t i) {
    const uint32_t shard = closed_shards[i];
    Status status = controls_[shard].loads.Run([&] {
      return current()->shards.contains(shard) ? OkStatus() : LoadShard(shard, /*downloads=*/false);
    });
    record_use();
    return status;
  }));
  if (needs_statistics_) RETURN_IF_ERROR(ComputeStatistics());
  if (Version version = FindVersion(state.position(), allows_later, shards)) return version;
  return MakeConflictError("the collection has changed since the call began");
}

ShardedSnapshot Replica::CreateEmptySnapshot(const stored::LogState& state) const {
  return {schema_.CreateEmptySnapshot().spaces, GetDimensions(state, schema_),
          static_cast<uint32_t>(all_shards_.size())};
}

ShardedSnapshot Replica::Assemble(const ReplicaVersion& version, const ShardList& shards) const {
  ShardedSnapshot assembled(version.spaces, GetDimensions(version.state, schema_),
                            static_cast<uint32_t>(all_shards_.size()));
  for (const uint32_t shard : shards) assembled.AddShard(shard, version.shards.at(shard)->segments);
  return assembled;
}

Status Replica::CatchUp(const stored::LogState& state) {
  if (current()->state.position() >= state.position()) return OkStatus();
  return catch_ups_.Run([&] {
    const MutexLock lock(update_mutex_);
    return CatchUpLocked(state);
  });
}

Status Replica::CatchUpLocked(const stored::LogState& state) {
  ReplicaVersion version = *current();
  if (version.state.position() >= state.position()) return OkStatus();
  if (!version.shards.empty() &&
      state.position() - version.state.position() <= kMaxReplayedEntries &&
      state.weight() - version.state.weight() <=
          engine_.resources.memory.tail_stall_bytes() + 2 * limits::kUpdateBytes) {
    Status status =
        Advance(version, state.position(),
                [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(update_mutex_) { Publish(version); });
    if (!absl::IsOutOfRange(status)) return status;
  }
  // The shards are closed. If they are loaded again soon, the retained versions supply their
  // segments.
  Publish({state, schema_.CreateEmptySnapshot().spaces});
  return OkStatus();
}

Status Replica::Advance(ReplicaVersion& version, uint64_t position,
                        absl::FunctionRef<void()> on_entry) {
  const ShardList shards(std::from_range, std::views::keys(version.shards));
  return engine_.log.Replay(
      id_, version.state.position(), position, shards,
      [&](const stored::LogState& state, std::span<const std::string_view> sections) -> Status {
        for (const auto& [shard, bytes] : std::views::zip(shards, sections)) {
          if (bytes.empty()) continue;
          ASSIGN_OR_RETURN(const LogSection section, LogSection::Parse(bytes));
          std::shared_ptr<const ShardVersion>& shard_version = version.shards[shard];
          Snapshot snapshot{version.spaces, GetDimensions(state, schema_), shard_version->segments};
          RETURN_IF_ERROR(ApplySection(section, schema_, version.has_statistics,
                                       engine_.resources.cache, snapshot));
          version.spaces = std::move(snapshot.spaces);
          shard_version = std::make_shared<const ShardVersion>(std::move(snapshot.segments),
                                                               shard_version->checkpoint);
        }
        version.state = state;
        version.write_time = Clock::now();
        on_entry();
        return OkStatus();
      });
}

Status Replica::Refresh(uint32_t shard, bool stays_warm) {
  return controls_[shard].loads.Run([&] { return LoadShard(shard, stays_warm); });
}

// The shard catches up on its own, so that the others are locked only for the last few entries.
Status Replica::LoadShard(uint32_t shard, bool downloads) {
  ASSIGN_OR_RETURN(ShardVersion loaded, manifests_.Load(shard));
  if (downloads) RETURN_IF_ERROR(Download(loaded));
  ReplicaVersion side{loaded.checkpoint->state, current()->spaces};
  side.shards[shard] = std::make_shared<const ShardVersion>(std::move(loaded));
  const auto advance_to_current = [&] {
    const Status status = Advance(side, current()->state.position(), [] {});
    return absl::IsOutOfRange(status)
               ? MakeConflictError("a log entry is not in the shared storage")
               : status;
  };
  RETURN_IF_ERROR(advance_to_current());

  const MutexLock lock(update_mutex_);
  RETURN_IF_ERROR(CatchUpLocked(side.state));
  RETURN_IF_ERROR(advance_to_current());
  // The shard has the same live items as any version that it replaces, so statistics stay valid.
  ReplicaVersion version = *current();
  version.shards[shard] = side.shards[shard];
  Publish(std::move(version));
  return OkStatus();
}

Status Replica::Download(const ShardVersion& shard) const {
  return ForEachConcurrently(shard.segments.size(), 2, [&](size_t i) {
    const Segment& segment = *shard.segments[i].segment;
    const Status status =
        segment.sealed() ? engine_.segments.Download(segment.file->id()) : OkStatus();
    return absl::IsNotFound(status) ? MakeConflictError("a segment is not in the object store")
                                    : status;
  });
}

bool Replica::IsDownloaded(const ShardVersion& shard) const {
  return std::ranges::all_of(shard.segments, [&](const SegmentView& view) {
    return !view.segment->sealed() || engine_.segments.IsDownloaded(view.segment->file->id());
  });
}

Status Replica::ComputeStatistics() {
  const MutexLock lock(update_mutex_);
  ReplicaVersion version = *current();
  if (version.has_statistics || version.shards.size() < all_shards_.size()) return OkStatus();
  Snapshot snapshot = Assemble(version, all_shards_).snapshot;
  snapshot.spaces = schema_.CreateEmptySnapshot().spaces;
  RETURN_IF_ERROR(AddLiveItemsToStatistics(snapshot));
  version.spaces = std::move(snapshot.spaces);
  version.has_statistics = true;
  Publish(std::move(version));
  return OkStatus();
}

Status Replica::Build(const stored::LogState& state, uint32_t shard, SequenceRange& unoptimized,
                      const TaskContext& context) {
  if (controls_[shard].is_building.exchange(true))
    return MakeConflictError("the shard is being built");
  const absl::Cleanup end_build = [&] { controls_[shard].is_building = false; };
  ASSIGN_OR_RETURN(Version version, GetLatestVersion(state, {shard}));
  const std::shared_ptr<const Checkpoint> base = version->shards.at(shard)->checkpoint;
  const stored::LogState built_state = version->state;
  Snapshot snapshot = Assemble(*version, {shard}).snapshot;
  const Snapshot statistics_source =
      Assemble(*version, needs_statistics_ ? all_shards_ : ShardList()).snapshot;
  version.reset();
  SequenceRange remaining = unoptimized;
  const auto get_file = [](const SegmentView& view) { return view.segment->file->id(); };
  const std::vector<FileId> old_files(std::from_range,
                                      std::views::transform(snapshot.segments, get_file));
  ASSIGN_OR_RETURN(const std::vector<SegmentView> segments,
                   builder_.Build(std::move(snapshot), statistics_source, remaining, context));
  RETURN_IF_ERROR(context.Check());
  if (base->state.position() < built_state.position() || base->has_repairs ||
      !std::ranges::equal(segments, old_files, {}, get_file)) {
    const Status status = manifests_.Publish(shard, *base, built_state, segments);
    // This must happen while the new segments are open, or their copies would be deleted.
    if (status.ok() || IsConflict(status)) RETURN_IF_ERROR(Refresh(shard, /*stays_warm=*/false));
    RETURN_IF_ERROR(status);
  }
  unoptimized = remaining;
  return OkStatus();
}

bool Replica::CloseIdleShards(const std::set<uint32_t>& held, Clock::time_point cutoff_time) {
  DiscardOldVersions();
  // Statistics need every shard, and all are used together.
  if (needs_statistics_ && !held.empty()) return true;
  const auto is_idle = [&](const auto& entry) {
    const ShardControl& control = controls_[entry.first];
    return !held.contains(entry.first) && control.last_use_time.load() < cutoff_time &&
           !control.is_building;
  };
  if (const Version version = current(); std::ranges::any_of(version->shards, is_idle)) {
    const MutexLock lock(update_mutex_);
    ReplicaVersion next = *current();
    if (std::erase_if(next.shards, is_idle) > 0) {
      next.spaces = schema_.CreateEmptySnapshot().spaces;
      next.has_statistics = false;
      Publish(std::move(next));
    }
  }
  return !current()->shards.empty();
}

void Replica::Publish(ReplicaVersion version) {
  ReserveStatisticsMemory(engine_.resources.cache, version.spaces, statistics_memory_);
  // A replaced version is destroyed outside the lock, because that may close files.
  Version next = std::make_shared<const ReplicaVersion>(std::move(version));
  {
    const MutexLock lock(mutex_);
    if (history_.back()->state.position() != next->state.position()) history_.emplace_back();
    history_.back().swap(next);
  }
  DiscardOldVersions();
}

void Replica::DiscardOldVersions() {
  std::vector<Version> discarded;
  const MutexLock lock(mutex_);
  while (history_.size() > kMaxRetainedVersions ||
         (history_.size() > 1 && history_[1]->write_time + kVersionRetention < Clock::now())) {
    discarded.push_back(std::move(history_.front()));
    history_.pop_front();
  }
}

}  // namespace nearwell::distributed
