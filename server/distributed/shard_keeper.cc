#include "server/distributed/shard_keeper.h"

#include <absl/hash/hash.h>
#include <spdlog/spdlog.h>

#include <ranges>

#include "server/distributed/errors.h"

namespace nearwell::distributed {
namespace {

using namespace std::chrono_literals;

// Collection ids are never 0.
constexpr JobQueue::Key kSweepJobKey = 0;
// A shard that only calls have opened is closed after this long without one.
constexpr std::chrono::seconds kIdleShardTimeout{60};
// Calls that began before a drop may read the collection for this long without loading it again.
constexpr std::chrono::seconds kDroppedShardTimeout{3};
// By then, a restarted node has opened every copy that it still needs.
constexpr std::chrono::minutes kUnusedCopyTimeout{10};
// Opening a shard replays the entries after its manifest, and none of them can be trimmed.
constexpr uint64_t kMaxUnsealedEntries = 64;

// This much is always sealed soon. No leader stalls below it, whatever the memory of its builders.
constexpr uint64_t kMaxIdleWeight = uint64_t{8} << 20;

bool NeedsRefresh(const ShardVersion& shard, CollectionRecord::Manifest manifest) {
  return shard.checkpoint->revision < manifest.revision || shard.HasCorruptSegment();
}

}  // namespace

ShardKeeper::ShardKeeper(Engine& engine, ReplicaSet& replicas, const ClusterView& cluster,
                         const Membership& membership, StorageMonitor& monitor, SealPolicy sealing)
    : engine_(engine),
      replicas_(replicas),
      cluster_(cluster),
      membership_(membership),
      monitor_(monitor),
      sealing_(sealing) {
  engine_.segments.set_corruption_listener([this] {
    std::ranges::for_each(cluster_.ListCollectionIds(),
                          std::bind_front(&ShardKeeper::Notify, this));
  });
  ScheduleSweep();
}

void ShardKeeper::Stop() {
  engine_.scheduler.Stop();
  follow_queue_.Stop();
  refresh_queue_.Stop();
  warm_queue_.Stop();
}

void ShardKeeper::ScheduleReconcile(CollectionId id, Clock::time_point due_time) {
  follow_queue_.Schedule(id, due_time, [this, id](const TaskContext& /*context*/) {
    if (const Status status = CatchExceptions([&] { return Reconcile(id); }); !status.ok())
      HandleFailure(id, status);
  });
}

void ShardKeeper::ScheduleJob(JobQueue& queue, JobQueue::Key key, CollectionId id,
                              std::function<Status(const TaskContext&)> job) {
  queue.Schedule(key, Clock::now(), [this, id, job = std::move(job)](const TaskContext& context) {
    if (const Status status = CatchExceptions([&] { return job(context); }); !status.ok())
      return HandleFailure(id, status);
    Notify(id);
    const MutexLock lock(mutex_);
    failures_.erase(id);
  });
}

void ShardKeeper::HandleFailure(CollectionId id, const Status& status) {
  const Clock::time_point now = Clock::now();
  MutexLock lock(mutex_);
  Failure& failure = failures_.try_emplace(id, now).first->second;
  // A conflict that persists is a missing object.
  const bool is_routine =
      absl::IsCancelled(status) || (IsConflict(status) && now < failure.first_time + 30s);
  failure.retry_time = now + (is_routine ? 200ms : 1s);
  ScheduleReconcile(id, failure.retry_time);
  lock.Unlock();
  monitor_.ReportFailure(status);
  if (is_routine || now < next_log_time_.load()) return;
  next_log_time_ = now + 10s;
  spdlog::error("cannot keep a shard up to date, and will try again: {}", GetStatusMessage(status));
}

std::set<uint32_t> ShardKeeper::GetWarmShards(CollectionId id) const {
  const MutexLock lock(mutex_);
  const auto found = warm_shards_.find(id);
  return found == warm_shards_.end() ? std::set<uint32_t>() : found->second;
}

std::set<uint32_t> ShardKeeper::GetAssignedShards(const stored::CollectionHead& head) const {
  const std::shared_ptr<const Placement> placement = cluster_.GetPlacement(head);
  std::set<uint32_t> shards;
  for (uint32_t shard = 0; shard < placement->size(); ++shard) {
    if (std::ranges::contains((*placement)[shard], membership_.address())) shards.insert(shard);
  }
  return shards;
}

std::set<uint32_t> ShardKeeper::GetHeldShards(const CollectionRecord& record) const {
  if (!record.head) return {};
  std::set<uint32_t> shards = GetAssignedShards(record.head->record);
  const std::shared_ptr<const Placement> placement = cluster_.GetPlacement(record.head->record);
  for (const uint32_t shard : GetWarmShards(record.head->id())) {
    const auto is_cold = [&](const std::string& node) { return !record.IsWarm(node, shard); };
    // A draining node keeps its copies, since it is likely to restart.
    if (membership_.is_draining() || (*placement)[shard].empty() ||
        std::ranges::any_of((*placement)[shard], is_cold))
      shards.insert(shard);
  }
  return shards;
}

bool ShardKeeper::IsRedundant() const {
  std::vector<std::string> others = cluster_.ListServingNodes();
  std::erase(others, membership_.address());
  return others.empty() || std::ranges::all_of(cluster_.ListCollectionIds(), [&](CollectionId id) {
           const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(id);
           return !record->head || std::ranges::all_of(GetWarmShards(id), [&](uint32_t shard) {
             return std::ranges::any_of(
                 others, [&](const std::string& node) { return record->IsWarm(node, shard); });
           });
         });
}

bool ShardKeeper::ExceedsLimit(uint64_t weight, uint64_t limit) const {
  return weight >= limit || (weight >= kMaxIdleWeight && total_unsealed_weight_ >= limit);
}

bool ShardKeeper::MustStall(const Head& head) const {
  return ExceedsLimit(cluster_.GetRecord(head.id())->GetUnsealedWeight(head.log()),
                      engine_.resources.memory.tail_stall_bytes());
}

void ShardKeeper::SetUnsealedWeight(CollectionId id, uint64_t weight) {
  const MutexLock lock(mutex_);
  total_unsealed_weight_ += weight - std::exchange(unsealed_weights_[id], weight);
  if (weight == 0) unsealed_weights_.erase(id);
}

Status ShardKeeper::Reconcile(CollectionId id) {
  const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(id);
  const std::shared_ptr<Replica> replica = record->head ? replicas_.Find(id) : nullptr;
  SetUnsealedWeight(id, replica ? record->GetUnsealedWeight(record->head->log()) : 0);
  const std::set<uint32_t> held = GetHeldShards(*record);
  MutexLock lock(mutex_);
  std::erase_if(warm_shards_[id], [&](uint32_t shard) { return !held.contains(shard); });
  bool is_warm = warm_shards_[id] == held;
  if (held.empty()) warm_shards_.erase(id);
  if (!record->head) failures_.erase(id);
  if (const auto failure = failures_.find(id);
      failure != failures_.end() && Clock::now() < failure->second.retry_time) {
    ScheduleReconcile(id, failure->second.retry_time);
    return OkStatus();
  }
  lock.Unlock();
  RETURN_IF_ERROR(PublishWarmShards(id, *record));

  if (replica) {
    RETURN_IF_ERROR(replica->CatchUp(record->head->log()));
    const Replica::Version version = replica->current();
    for (const auto& [shard, shard_version] : version->shards) {
      if (NeedsRefresh(*shard_version, record->GetManifest(shard)))
        ScheduleJob(refresh_queue_, id, id,
                    [this, id](const TaskContext& /*context*/) { return RefreshShards(id); });
    }
    is_warm &= std::ranges::all_of(held, [&](uint32_t shard) {
      return version->shards.contains(shard) && replica->IsDownloaded(*version->shards.at(shard));
    });
    ScheduleBuilds(*record->head, *replica);
  }
  if (!is_warm)
    ScheduleJob(warm_queue_, id, id,
                [this, id](const TaskContext& /*context*/) { return WarmShards(id); });
  return OkStatus();
}

Status ShardKeeper::PublishWarmShards(CollectionId id, const CollectionRecord& record) {
  if (membership_.lease() == 0) return MakeConflictError("this node has not joined yet");
  const std::set<uint32_t> shards = GetWarmShards(id);
  const auto published = record.warm_shards.find(membership_.address());
  if (published == record.warm_shards.end() ? shards.empty() : published->second == shards)
    return OkStatus();
  const std::string key = Keys::Make(engine_.storage.keys().warm, id, membership_.address());
  stored::WarmShards value;
  value.mutable_shards()->Assign(shards.begin(), shards.end());
  etcd::Transaction transaction;
  if (shards.empty()) transaction.deletes.push_back({key});
  if (!shards.empty())
    transaction.puts.push_back({key, value.SerializeAsString(), membership_.lease()});
  const Status status = engine_.storage.etcd().Commit(transaction).status();
  return absl::IsNotFound(status) ? MakeConflictError("this node's lease has expired") : status;
}

Status ShardKeeper::RefreshShards(CollectionId id) {
  const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(id);
  const std::shared_ptr<Replica> replica = replicas_.Find(id);
  if (!replica) return OkStatus();
  for (const Replica::Version version = replica->current();
       const auto& [shard, shard_version] : version->shards) {
    if (NeedsRefresh(*shard_version, record->GetManifest(shard)))
      RETURN_IF_ERROR(replica->Refresh(shard, GetWarmShards(id).contains(shard)));
  }
  return OkStatus();
}

Status ShardKeeper::WarmShards(CollectionId id) {
  const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(id);
  if (!record->head) return OkStatus();
  ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica,
                   replicas_.GetOrCreate(record->head->record));
  for (const uint32_t shard : GetHeldShards(*record)) {
    ASSIGN_OR_RETURN(const Replica::Version version,
                     replica->GetLatestVersion(record->head->log(), {shard}));
    RETURN_IF_ERROR(replica->Download(*version->shards.at(shard)));
    if (const MutexLock lock(mutex_); !warm_shards_[id].insert(shard).second) continue;
    Notify(id);
  }
  return OkStatus();
}

std::optional<ShardKeeper::Clock::time_point> ShardKeeper::GetBuildTime(
    const Replica& replica, const ReplicaVersion& version, uint32_t shard) const {
  const Checkpoint& checkpoint = *version.shards.at(shard)->checkpoint;
  const uint64_t weight = version.state.weight() - checkpoint.state.weight();
  if (checkpoint.has_repairs || ExceedsLimit(weight, engine_.resources.memory.tail_seal_bytes()))
    return Clock::time_point();
  // The counts are those of the collection, so that all shards advance and its log can be trimmed.
  const bool needs_seal =
      weight >= kMaxIdleWeight ||
      version.state.next_sequence() - checkpoint.state.next_sequence() >= sealing_.min_item_count ||
      version.state.position() - checkpoint.state.position() >= kMaxUnsealedEntries;
  if (!needs_seal && !replica.builder().PlanFirstStep(replica.Assemble(version, {shard}).snapshot,
                                                      BuildGoal::kMerge))
    return std::nullopt;
  return std::min(version.write_time + sealing_.idle_timeout,
                  checkpoint.load_time + sealing_.max_delay);
}

void ShardKeeper::ScheduleBuilds(const Head& head, Replica& replica) {
  const std::shared_ptr<const Placement> placement = cluster_.GetPlacement(head.record);
  const Replica::Version version = replica.current();
  for (const uint32_t shard : std::views::keys(version->shards)) {
    if ((*placement)[shard].empty() || (*placement)[shard].front() != membership_.address())
      continue;
    // A running build may be that of a call, which does not notify the keeper when it fails.
    const std::optional<Clock::time_point> build_time =
        replica.IsBuilding(shard) ? Clock::now() + 1s : GetBuildTime(replica, *version, shard);
    if (build_time && *build_time > Clock::now()) ScheduleReconcile(head.id(), *build_time);
    if (!build_time || *build_time > Clock::now()) continue;
    BuildScheduler& scheduler = engine_.scheduler;
    const std::optional<BuildStep> step = replica.builder().PlanFirstStep(
        replica.Assemble(*version, {shard}).snapshot, BuildGoal::kSeal);
    JobQueue& queue = !step || scheduler.IsSmallStep(step->memory_bytes)
                          ? scheduler.small_queue()
                          : scheduler.GetLargeQueue(BuildPriority::kSeal);
    ScheduleJob(queue, absl::HashOf(head.id(), shard), head.id(),
                std::bind_front(&ShardKeeper::Build, this, head.id(), shard));
  }
}

Status ShardKeeper::Build(CollectionId id, uint32_t shard, const TaskContext& context) {
  const std::shared_ptr<Replica> replica = replicas_.Find(id);
  if (!replica) return OkStatus();
  Replica::Version version = replica->current();
  // Another build may have done the work since this one was queued.
  if (!version->shards.contains(shard) ||
      GetBuildTime(*replica, *version, shard).value_or(Clock::time_point::max()) > Clock::now())
    return OkStatus();
  const stored::LogState state = std::exchange(version, nullptr)->state;
  TaskContext build_context;
  build_context.cancelled = [&] { return !context.Check().ok() || !cluster_.GetRecord(id)->head; };
  SequenceRange unoptimized = {0, 0};
  return replica->Build(state, shard, unoptimized, build_context);
}

void ShardKeeper::ScheduleSweep() {
  follow_queue_.Schedule(kSweepJobKey, Clock::now() + 1s, [this](const TaskContext& /*context*/) {
    for (const CollectionId id : replicas_.ListIds()) {
      const std::shared_ptr<const CollectionRecord> record = cluster_.GetRecord(id);
      const Clock::time_point cutoff_time =
          Clock::now() - (record->head ? kIdleShardTimeout : kDroppedShardTimeout);
      if (const bool is_open =
              replicas_.Find(id)->CloseIdleShards(GetHeldShards(*record), cutoff_time);
          !is_open)
        replicas_.RemoveIfIdle(id, cutoff_time);
    }
    if (Clock::now() > start_time_ + kUnusedCopyTimeout) engine_.segments.DeleteUnusedCopies();
    ScheduleSweep();
  });
}

}  // namespace nearwell::distributed
