#include "core/shard/shard_builder.h"

#include "core/shard/log_section.h"

namespace nearwell {

std::optional<BuildStep> ShardBuilder::Plan(const Snapshot& shard, BuildGoal goal,
                                            SequenceRange remaining) const {
  // The shards share the memory for tails, so each seals smaller segments than one process would.
  // A smaller limit on merges keeps an import from indexing its items more often.
  constexpr uint32_t kMaxDivisor = 4;
  const uint32_t divisor = goal == BuildGoal::kOptimize ? 1 : std::min(shard_count_, kMaxDivisor);
  return PlanStep({shard, nullptr}, goal, remaining, {resources_.memory.total_bytes / divisor});
}

StatusOr<std::vector<SegmentView>> ShardBuilder::Build(Snapshot shard,
                                                       const Snapshot& statistics_source,
                                                       SequenceRange& unoptimized,
                                                       TaskContext context) const {
  context.workers = &resources_.workers;
  if (const std::optional<BuildStep> step = Plan(shard, BuildGoal::kOptimize, unoptimized)) {
    RETURN_IF_ERROR(RunStep(*step, shard, statistics_source, context));
    unoptimized.begin = step->range.end;
  } else {
    unoptimized.begin = unoptimized.end;
  }
  while (const std::optional<BuildStep> step = PlanFirstStep(shard, BuildGoal::kSeal))
    RETURN_IF_ERROR(RunStep(*step, shard, statistics_source, context));
  return std::move(shard.segments);
}

Status ShardBuilder::RunStep(const BuildStep& step, Snapshot& shard,
                             const Snapshot& statistics_source, const TaskContext& context) const {
  ASSIGN_OR_RETURN(const MemoryReservation admission,
                   scheduler_.AdmitStep(
                       step.goal == BuildGoal::kSeal ? BuildPriority::kSeal : BuildPriority::kMerge,
                       step.memory_bytes, context));
  // This may run on another thread, where the caller cannot catch an exception.
  return resources_.workers.MaybeRunAtLowPriority([&] {
    return CatchExceptions([&]() -> Status {
      ASSIGN_OR_RETURN(std::shared_ptr<const Segment> segment,
                       BuildStepSegment(step, shard, statistics_source, context));
      ReplaceSegments(step.range, std::move(segment), shard.segments);
      return OkStatus();
    });
  });
}

StatusOr<std::shared_ptr<const Segment>> ShardBuilder::BuildStepSegment(
    const BuildStep& step, const Snapshot& shard, const Snapshot& statistics_source,
    const TaskContext& context) const {
  const MemoryReservation reservation = resources_.cache.Reserve(step.memory_bytes);
  // Every shard takes a similar step, so the whole collection is that many times as large.
  BuildStep collection_step = step;
  collection_step.live_bytes *= shard_count_;
  ASSIGN_OR_RETURN(const Spaces spaces,
                   GetSpacesForStep(statistics_source, collection_step, context));
  RETURN_IF_ERROR(context.BeginStage("reading"));
  RecordBuffer buffer;
  for (const SegmentView& view : shard.segments) {
    if (step.range.Contains(view.segment->range.begin)) RETURN_IF_ERROR(buffer.AddLive(view));
    RETURN_IF_ERROR(context.Check());
  }
  return BuildSealedSegment({schema_, resources_, store_, &shard, shard_count_}, buffer, spaces,
                            step.range, step.quantizers, context);
}

StatusOr<std::shared_ptr<const Segment>> ShardBuilder::BuildFromRecords(std::string_view records,
                                                                        SequenceRange range) const {
  TaskContext context;
  context.workers = &resources_.workers;
  ASSIGN_OR_RETURN(const MemoryReservation admission,
                   scheduler_.AdmitStep(BuildPriority::kSeal, 3 * records.size(), context));
  ASSIGN_OR_RETURN(LogSection section, LogSection::Parse(records));
  if (section.records.empty()) return MalformedError("records of a segment");
  std::ranges::sort(section.records, {}, &Record::sequence);
  RecordBuffer buffer;
  for (const Record& record : section.records) buffer.Add(record);
  const Spaces spaces = schema_.CreateEmptySnapshot().spaces;
  return BuildSealedSegment({schema_, resources_, store_, nullptr}, buffer, spaces, range,
                            Quantizers(spaces.size()), context);
}

}  // namespace nearwell
