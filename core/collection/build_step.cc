#include "core/collection/build_step.h"

#include <algorithm>
#include <future>
#include <ranges>

#include "core/collection/attribute_updates.h"
#include "core/collection/cache_warming.h"
#include "core/collection/merge_policy.h"
#include "core/collection/record_buffer.h"
#include "core/collection/segment_format.h"
#include "core/collection/tail.h"
#include "core/search/calibrator.h"

namespace nearwell {
namespace {

struct StepResult {
  std::shared_ptr<const Segment> segment;  // Null if no item was live.
  std::vector<Sequence> prior_tombstones;  // These were written before the build began.
};

size_t GetBuildWeight(const Snapshot& snapshot) {
  return std::ranges::max(snapshot.spaces | std::views::transform(&Space::build_weight));
}

// Stages `result` in place of the segments in `range`. Returns the number of deleted items that the
// new segment omits.
StatusOr<size_t> StageStepResult(const CollectionState& state, SequenceRange range,
                                 const StepResult& result,
                                 CollectionState::Transaction& transaction) {
  CollectionVersion& next = transaction.next;
  ReplaceSegments(range, result.segment, next.snapshot.segments);
  next.sealed_end = std::max(next.sealed_end, range.end);
  next.frozen_end = 0;
  transaction.changes_manifest = true;

  // Items deleted during the build stay deleted. A tombstone whose item is in no segment is
  // obsolete.
  ASSIGN_OR_RETURN(const std::vector<Sequence> tombstones,
                   state.resources.store->ListTombstones(state.id, range));
  std::vector<Sequence> recent_tombstones;
  std::ranges::set_difference(tombstones, result.prior_tombstones,
                              std::back_inserter(recent_tombstones));
  ASSIGN_OR_RETURN(DeletedItems deleted, MarkDeleted(recent_tombstones, next.snapshot));
  std::vector<Sequence>& obsolete_tombstones = deleted.missing_sequences;
  obsolete_tombstones.append_range(result.prior_tombstones);
  for (const Sequence sequence : obsolete_tombstones) transaction.batch.EraseTombstone(sequence);

  if (next.last_update > 0) RETURN_IF_ERROR(LoadAttributeUpdates(state, range, next));
  return obsolete_tombstones.size();
}

std::optional<MergeRange> PickMerge(std::span<const SegmentView> segments, BuildGoal goal,
                                    SequenceRange remaining, size_t max_segment_bytes) {
  if (goal == BuildGoal::kOptimize) return PickLargestMerge(segments, remaining, max_segment_bytes);
  if (goal == BuildGoal::kFreeMemory) {
    if (const std::optional<MergeRange> merge = PickMostUpdatedSegment(segments)) return merge;
  }
  return PickNextMerge(segments, goal == BuildGoal::kMerge ? 0 : remaining.end, max_segment_bytes);
}

}  // namespace

// Preparing a space reads all of its objects, which only a build of most of them can afford.
// Without it, the segment is correct but slower to search.
StatusOr<Spaces> GetSpacesForStep(const Snapshot& snapshot, const BuildStep& step,
                                  const TaskContext& context) {
  size_t total_bytes = 0;
  for (const SegmentView& view : snapshot.segments) total_bytes += EstimateLiveBytes(view);
  if (step.goal == BuildGoal::kOptimize || 2 * step.live_bytes >= total_bytes) {
    for (uint32_t field = 0; field < snapshot.spaces.size(); ++field) {
      // This step may be the repair of a page that the preparation cannot read.
      const Status status = snapshot.PrepareSpace(field, context);
      if (!absl::IsDataLoss(status)) RETURN_IF_ERROR(status);
    }
  }
  return snapshot.spaces;
}

void ReplaceSegments(SequenceRange range, std::shared_ptr<const Segment> segment,
                     std::vector<SegmentView>& segments) {
  const auto in_range = [&](const SegmentView& view) {
    return range.Contains(view.segment->range.begin);
  };
  const auto first = std::ranges::find_if(segments, in_range);
  const auto position = segments.erase(first, std::find_if_not(first, segments.end(), in_range));
  if (segment) segments.insert(position, {std::move(segment), nullptr});
}

size_t GetMaxSegmentBytes(const Snapshot& snapshot, MemoryBudget memory) {
  return memory.max_segment_bytes() / GetBuildWeight(snapshot);
}

std::optional<BuildStep> PlanStep(const CollectionVersion& version, BuildGoal goal,
                                  SequenceRange remaining, MemoryBudget memory) {
  const Snapshot& snapshot = version.snapshot;
  const std::span<const SegmentView> segments = snapshot.segments;
  const size_t max_segment_bytes = GetMaxSegmentBytes(snapshot, memory);
  const std::optional<MergeRange> merge = PickMerge(segments, goal, remaining, max_segment_bytes);
  if (!merge) return std::nullopt;
  // The range includes any preceding gap, which may still contain tombstones.
  BuildStep step{goal,
                 {merge->begin == 0 ? 0 : segments[merge->begin - 1].segment->range.end,
                  segments[merge->end - 1].segment->range.end}};
  size_t item_count = 0;
  for (const SegmentView& view : segments.subspan(merge->begin, merge->end - merge->begin)) {
    item_count += view.live();
    step.live_bytes += EstimateLiveBytes(view);
    step.item_bytes += view.segment->item_bytes;
  }
  step.memory_bytes = 2 * GetBuildWeight(snapshot) * step.live_bytes;
  for (size_t field = 0; field < snapshot.spaces.size(); ++field) {
    step.quantizers.push_back(ChooseSharedQuantizer(
        segments, field, *merge, item_count, goal == BuildGoal::kOptimize, max_segment_bytes));
  }
  return step;
}

Status ExecuteStep(CollectionState& state, const BuildStep& step, const TaskContext& context) {
  Store& store = *state.resources.store;
  const uint64_t previous_query_count = state.query_count();
  // For short items a flush takes as long as the build, so they overlap. After a small step it is
  // quick, and then also covers the new manifest.
  constexpr size_t kMinOverlappedBytes = size_t{1} << 20;
  const bool overlaps_flush = step.item_bytes >= kMinOverlappedBytes;
  std::future<Status> flush =
      std::async(overlaps_flush ? std::launch::async : std::launch::deferred,
                 [&] { return store.FlushIfWorthwhile(step.item_bytes); });
  StepResult result;
  // The tombstones are listed before the records are read, so none of their items can be in the new
  // segment.
  ASSIGN_OR_RETURN(result.prior_tombstones, store.ListTombstones(state.id, step.range));
  {
    const MemoryReservation reservation = state.resources.cache.Reserve(step.memory_bytes);
    ASSIGN_OR_RETURN(const Spaces spaces, GetSpacesForStep(*state.snapshot(), step, context));
    ASSIGN_OR_RETURN(result.segment,
                     BuildFromRecords(state, spaces, step.range, step.quantizers, context));
  }
  // Otherwise the queries that follow would each read from disk what they now find in memory.
  if (result.segment && state.query_count() != previous_query_count)
    WarmPageCache(*result.segment, state.resources, context);
  size_t erased_count = 0;
  RETURN_IF_ERROR(state.Update([&](CollectionState::Transaction& transaction) -> Status {
    ASSIGN_OR_RETURN(erased_count, StageStepResult(state, step.range, result, transaction));
    return OkStatus();
  }));
  RETURN_IF_ERROR(flush.get());
  // Reclaiming also rewrites the live records, so it is requested only if enough were erased. An
  // optimize frees the space before it returns; other requests are batched in the background.
  if (step.goal != BuildGoal::kOptimize) {
    if (erased_count > (result.segment ? result.segment->size / 8 : 0))
      store.RequestReclaim(state.id, step.range, step.item_bytes);
  } else if (erased_count > 0 && store.corruption().ok()) {
    store.RequestReclaim(state.id, step.range);
    RETURN_IF_ERROR(context.BeginStage("reclaiming"));
    RETURN_IF_ERROR(store.ReclaimIfDue());
  }
  return OkStatus();
}

StatusOr<std::shared_ptr<const Segment>> BuildFromRecords(const CollectionState& state,
                                                          const Spaces& spaces, SequenceRange range,
                                                          const Quantizers& quantizers,
                                                          const TaskContext& context) {
  Resources& resources = state.resources;
  RETURN_IF_ERROR(context.BeginStage("reading"));
  RecordBuffer buffer;
  RETURN_IF_ERROR(resources.store->ScanRecords(state.id, range, [&](const Record& record) {
    buffer.Add(record);
    return buffer.records().size() % 4096 == 0 ? context.Check() : OkStatus();
  }));
  // There is no version yet while a collection is being opened.
  const std::shared_ptr<const CollectionVersion> version = state.current();
  return BuildSealedSegment(
      {state.schema, resources, resources.store->pages(), version ? &version->snapshot : nullptr},
      buffer, spaces, range, quantizers, context);
}

StatusOr<std::shared_ptr<const Segment>> BuildSealedSegment(
    const SealTarget& target, RecordBuffer& buffer, const Spaces& spaces, SequenceRange range,
    const Quantizers& quantizers, const TaskContext& context) {
  if (buffer.records().empty()) return nullptr;
  const auto& [schema, resources, store, snapshot, shard_count] = target;
  // Shards are trained as parts of the whole collection. On its own, a small one may get
  // full 8-bit sketches, which take three times as long to scan.
  const TrainingHints hints = {shard_count * (snapshot != nullptr ? snapshot->CountItems() : 0),
                               shard_count * resources.memory.sketch_bytes()};
  std::vector<FieldBuildOptions> fields;
  for (size_t i = 0; i < spaces.size(); ++i) {
    fields.push_back({spaces[i].get(), quantizers[i], schema.fields[i].index,
                      schema.fields[i].config.settings.options, hints, /*is_sealed=*/true});
    if (snapshot == nullptr) continue;
    ASSIGN_OR_RETURN(fields.back().record_details, FindTailDetails(*snapshot, i, buffer.records()));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const Segment> segment,
                   BuildSegment({buffer.records(), range, fields, schema.has_named_fields()},
                                PageWriter(resources.cache, store, schema.page_bytes),
                                resources.cache, context));
  buffer.Clear();
  // Other indexes are mostly searched exactly, so they wait until the field has needed a
  // calibration.
  for (uint32_t field = 0; field < spaces.size(); ++field) {
    const auto is_calibrated = [&](const SegmentView& view) {
      return view.segment->fields[field].calibration.load() != nullptr;
    };
    if (spaces[field]->is_prepared() &&
        (segment->fields[field].index->has_graph() ||
         (snapshot != nullptr && std::ranges::any_of(snapshot->segments, is_calibrated))))
      RETURN_IF_ERROR(CalibrateSegments(
          {spaces, Dimensions(spaces.size()), {{segment, nullptr}}, field}, context));
  }
  return segment;
}

}  // namespace nearwell
