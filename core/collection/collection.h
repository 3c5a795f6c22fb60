#pragma once

#include <memory>
#include <string>

#include "core/collection/collection_view.h"
#include "core/collection/indexer.h"
#include "core/collection/state.h"
#include "core/collection/write_queue.h"

namespace nearwell {

// A set of items with unique ids under one schema. Thread-safe. Neither a Collection nor its
// snapshots may outlive the Catalog.
class Collection final : public CollectionView,
                         public CollectionWriter,
                         public std::enable_shared_from_this<Collection> {
 public:
  // Creates a collection that does not survive a restart until CommitConfig() has been called.
  static StatusOr<std::shared_ptr<Collection>> CreateUncommitted(CollectionId id, Schema schema,
                                                                 Resources& resources);
  // Recovers a stored collection. No other instance of it may exist, nor a snapshot of one.
  static StatusOr<std::shared_ptr<Collection>> Open(CollectionId id, Resources& resources);

  CollectionId id() const override { return state_.id; }
  const Schema& schema() const override { return state_.schema; }
  std::shared_ptr<const CollectionConfig> config() const override {
    return state_.current()->config;
  }
  Resources& resources() const override { return state_.resources; }

  // Returns a snapshot that contains every acknowledged write.
  std::shared_ptr<const Snapshot> snapshot() const override {
    state_.RecordQuery();
    return state_.snapshot();
  }
  // Returns whether a snapshot that a caller holds refers to any current segment.
  bool HasSnapshotReaders() const;

  StatusOr<WriteResult> Apply(const Write& write, const TaskContext& context) override;
  StatusOr<WriteResult> Apply(const Write& write) { return Apply(write, {}); }

  Status Get(std::span<const std::string_view> ids, RecordVisitor visitor) const override;
  Status Export(RecordVisitor visitor) const override;
  StatusOr<ResolvedItem> Resolve(std::string_view id) override;

  // Builds segments on the calling thread until `goal` is met.
  Status BuildSegments(BuildGoal goal, const TaskContext& context = {});

  // If a seal of the tail is already due, this runs it first.
  StatusOr<std::shared_ptr<const Snapshot>> GetIndexedSnapshot(const TaskContext& context) override;

  Status CommitConfig();

  // Stores `name` in the config. If `replaced` is set, erases that collection's config in the same
  // commit.
  Status Rename(const std::string& name, std::optional<CollectionId> replaced);

  // Drops the collection and requests its space, if `erase_config` succeeds in erasing any stored
  // config. No write comes in between. Searches complete; later writes fail with NOT_FOUND.
  Status Drop(bool only_if_empty, absl::FunctionRef<Status()> erase_config);

  // The methods below are defined in maintenance.cc.

  // Queues the background builds that the current version needs. A queued job keeps the collection
  // open.
  void MaybeScheduleBuilds();

 private:
  Collection(CollectionId id, Schema schema, Resources& resources)
      : state_(id, std::move(schema), resources) {}

  // Seals the largest tails in the background, until all fit in MemoryBudget::tail_seal_bytes().
  static void SealLargestTails(Resources& resources, const TaskContext& context);

  // Blocks a writer while the tails of all collections take too much memory, and helps to seal
  // them.
  Status StallForTailMemory(const TaskContext& context);
  // Runs the due work of `priority` if it is small, and otherwise forwards it to its own queue.
  void DispatchBuild(BuildPriority priority, const TaskContext& context);
  // Runs one step and schedules what follows, including a retry after a failure.
  StatusOr<Indexer::StepOutcome> RunStepAndReschedule(BuildGoal goal, const TaskContext& context);
  void CancelBuilds();
  bool IsBackingOff() const { return Indexer::Clock::now() < retry_time_.load(); }

  Store& store() const { return *state_.resources.store; }

  CollectionState state_;
  WriteQueue write_queue_;
  Indexer indexer_{state_};
  std::atomic<Indexer::Clock::time_point> retry_time_{};  // No background step starts before this.
};

}  // namespace nearwell
