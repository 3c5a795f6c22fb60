// Builds the sealed segments of one shard.
#pragma once

#include <optional>
#include <vector>

#include "core/collection/build_step.h"

namespace nearwell {

class ShardBuilder {
 public:
  ShardBuilder(const Schema& schema, uint32_t shard_count, ComputeResources& resources,
               BuildScheduler& scheduler, SegmentStore& store)
      : schema_(schema),
        shard_count_(shard_count),
        resources_(resources),
        scheduler_(scheduler),
        store_(store) {}

  // Returns the first step towards `goal`, or nullopt if there is none.
  std::optional<BuildStep> PlanFirstStep(const Snapshot& shard, BuildGoal goal) const {
    return Plan(shard, goal, {});
  }

  // Runs one step of optimizing `unoptimized`, unless that is empty, and advances its begin. It
  // then seals the tail, and runs the merges that are due. The result has the live items of
  // `shard`. `statistics_source` has the spaces of `shard`, and all items that their statistics
  // cover.
  StatusOr<std::vector<SegmentView>> Build(Snapshot shard, const Snapshot& statistics_source,
                                           SequenceRange& unoptimized, TaskContext context) const;

  // Builds a segment for `range` from the output of EncodeRecords().
  StatusOr<std::shared_ptr<const Segment>> BuildFromRecords(std::string_view records,
                                                            SequenceRange range) const;

 private:
  std::optional<BuildStep> Plan(const Snapshot& shard, BuildGoal goal,
                                SequenceRange remaining) const;
  // Waits for the memory of `step`, and replaces the segments of `shard` that it covers.
  Status RunStep(const BuildStep& step, Snapshot& shard, const Snapshot& statistics_source,
                 const TaskContext& context) const;
  StatusOr<std::shared_ptr<const Segment>> BuildStepSegment(const BuildStep& step,
                                                            const Snapshot& shard,
                                                            const Snapshot& statistics_source,
                                                            const TaskContext& context) const;

  const Schema& schema_;
  const uint32_t shard_count_;
  ComputeResources& resources_;
  BuildScheduler& scheduler_;
  SegmentStore& store_;
};

}  // namespace nearwell
