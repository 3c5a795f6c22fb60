#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <vector>

#include "core/collection/state.h"
#include "core/collection/write_queue.h"

namespace nearwell {

// Stages writes in `log` and in the version `next`, for one group commit. The writes must outlive
// it.
class WriteGroup {
 public:
  WriteGroup(const Schema& schema, ComputeResources& resources, CollectionVersion& next,
             RecordLog& log)
      : schema_(schema), resources_(resources), next_(next), log_(log) {}

  // Stages and removes as many of `writes` as one commit should hold, and sets their results. A
  // failed write has no effect on the group.
  void StagePrefix(std::span<PendingWrite* const>& writes);

  // Applies the staged writes to the next version's snapshot. After a failure, the transaction must
  // be abandoned.
  Status Flush();
  // Returns the failure of any Flush(), including those that staging has needed.
  const Status& flush_status() const { return flush_status_; }

 private:
  using ItemRefs = std::vector<ItemRef>;
  // The group numbers the distinct ids that it references, so that each is hashed only once.
  using IdNumber = uint32_t;

  StatusOr<WriteResult> Stage(const Write& write, const TaskContext& context);
  // Numbers the ids of `write`, and sets `target_numbers_` and `upsert_numbers_`.
  Status LoadSequences(const Write& write);
  // Returns the number of `id`. If the group has not seen it, its sequence is `stored_sequence`.
  IdNumber AddId(std::string_view id, std::optional<Sequence> stored_sequence);
  // Returns the live item of `snapshot` whose id has `number`.
  StatusOr<std::optional<ItemRef>> FindItem(const Snapshot& snapshot, IdNumber number) const;

  // Finds the sorted targets of `write`, and checks its condition.
  StatusOr<ItemRefs> SelectTargets(const Write& write, const TaskContext& context,
                                   Warnings& warnings) const;
  // Returns the indices of the upserts that are to be stored once `targets` are deleted.
  StatusOr<std::vector<size_t>> SelectUpserts(const Write& write, const ItemRefs& targets,
                                              const Dimensions& dimensions,
                                              const TaskContext& context,
                                              WriteResult& result) const;
  // Returns the indices of the upserts that `snapshot` lacks. Fails if one has other content there.
  StatusOr<std::vector<size_t>> FindNewItems(const Write& write, const Snapshot& snapshot) const;
  // Returns the ids of `items`, and sets `target_numbers_` to their numbers.
  StatusOr<std::vector<std::string_view>> ReadIds(const ItemRefs& items);

  Status StageEdit(const AttributeEdit& edit, const ItemRefs& targets, const TaskContext& context);
  // Checks that the upserts at `indices` can be stored, and then stages the config that they need.
  Status PrepareUpserts(const Write& write, std::span<const size_t> indices, Dimensions dimensions);
  StatusOr<std::shared_ptr<const CollectionConfig>> MergeOptions(const Options& options) const;
  // Erases the record at `current_sequence`, if there is one, and returns whether there was.
  bool DeleteCurrentVersion(std::optional<Sequence>& current_sequence);
  Status ApplyToSnapshot();

  const Schema& schema_;
  ComputeResources& resources_;
  CollectionVersion& next_;
  RecordLog& log_;
  absl::flat_hash_map<std::string_view, IdNumber, std::hash<std::string_view>, std::equal_to<>>
      id_numbers_;
  std::vector<std::optional<Sequence>> current_sequences_;  // The live one of each IdNumber.
  // These parallel the targets and the upserts of the write that is being staged.
  std::vector<IdNumber> target_numbers_;
  std::vector<IdNumber> upsert_numbers_;
  std::deque<std::string> matched_ids_;  // Owns those of the ids that are in no request.
  // These are staged in the log, and not yet in the snapshot.
  std::vector<Record> records_;
  std::vector<Sequence> deleted_sequences_;
  uint64_t staged_disk_bytes_ = 0;
  MemoryReservation edit_memory_{resources_.task_memory};
  Status flush_status_;
};

}  // namespace nearwell
