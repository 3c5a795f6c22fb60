// Plans and executes one step of indexing: a build that is published in one transaction.
#pragma once

#include <optional>

#include "core/collection/field_format.h"
#include "core/collection/record_buffer.h"
#include "core/collection/state.h"

namespace nearwell {

enum class BuildGoal : uint8_t {
  kMerge,  // Runs the merges and repairs that are due.
  kSeal,   // Also seals the tail.
  // Seals the tail or rebuilds the segment with the most updated attributes, whichever holds more
  // memory.
  kFreeMemory,
  // Rebuilds into as few segments as memory allows, each with a retrained quantizer and no deleted
  // items.
  kOptimize,
};

struct BuildStep {
  BuildGoal goal;
  SequenceRange range{};
  size_t item_bytes = 0;  // This includes deleted items.
  size_t live_bytes = 0;
  size_t memory_bytes = 0;  // The estimated peak.
  Quantizers quantizers{};  // The build trains those that are null.
};

// Returns the limit on the item bytes of a segment of `snapshot`.
size_t GetMaxSegmentBytes(const Snapshot& snapshot, MemoryBudget memory);

// Returns the next step towards `goal`, or nullopt if there is no work. It seals or
// optimizes only within `remaining`.
std::optional<BuildStep> PlanStep(const CollectionVersion& version, BuildGoal goal,
                                  SequenceRange remaining, MemoryBudget memory);

// Builds the segment of `step`, whose tail segments must be frozen, and publishes it.
Status ExecuteStep(CollectionState& state, const BuildStep& step, const TaskContext& context);

// Returns the spaces of `snapshot`, after preparing them if `step` is large enough to justify it.
StatusOr<Spaces> GetSpacesForStep(const Snapshot& snapshot, const BuildStep& step,
                                  const TaskContext& context);

// Replaces the `segments` that start in `range` with `segment`, which may be null.
void ReplaceSegments(SequenceRange range, std::shared_ptr<const Segment> segment,
                     std::vector<SegmentView>& segments);

// What a build needs besides its records.
struct SealTarget {
  const Schema& schema;
  ComputeResources& resources;
  SegmentStore& store;
  const Snapshot* snapshot;  // That which the segment will join, or null if there is none yet.
  uint32_t shard_count = 1;  // `snapshot` is one of this many shards.
};

// Builds a sealed segment from `buffer`, which it clears. Returns null if that is empty.
StatusOr<std::shared_ptr<const Segment>> BuildSealedSegment(
    const SealTarget& target, RecordBuffer& buffer, const Spaces& spaces, SequenceRange range,
    const Quantizers& quantizers, const TaskContext& context);

// Builds a sealed segment from the live records in `range`. Sealing, merging and repair all use
// this function. It trains each of `quantizers` that is null. Returns null if `range` has no live
// record.
StatusOr<std::shared_ptr<const Segment>> BuildFromRecords(const CollectionState& state,
                                                          const Spaces& spaces, SequenceRange range,
                                                          const Quantizers& quantizers,
                                                          const TaskContext& context);

}  // namespace nearwell
