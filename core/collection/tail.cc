#include "core/collection/tail.h"

#include "core/collection/record_buffer.h"
#include "core/collection/segment_format.h"

namespace nearwell {
namespace {

std::shared_ptr<const Quantizer> ChooseTailQuantizer(const Snapshot& snapshot, size_t field) {
  const Segment* const last =
      snapshot.segments.empty() ? nullptr : snapshot.segments.back().segment.get();
  for (const Segment* const segment : {FindLargestSealedSegment(snapshot.segments), last}) {
    if (segment != nullptr && segment->fields[field].size > 0)
      return segment->fields[field].quantizer;
  }
  return snapshot.spaces[field]->CreateUntrainedQuantizer(std::max(snapshot.dimensions[field], 1U));
}

}  // namespace

Status AppendToTail(std::span<const Record> records, SequenceRange range, const Schema& schema,
                    PageCache& cache, CollectionVersion& version) {
  std::vector<FieldBuildOptions> fields;
  size_t block_slots = SIZE_MAX;
  for (const std::shared_ptr<const Space>& space : version.snapshot.spaces) {
    fields.push_back(
        {space.get(), ChooseTailQuantizer(version.snapshot, fields.size()), &kScanIndex});
    block_slots = std::min<size_t>(block_slots, fields.back().quantizer->block_slots());
  }
  std::vector<SegmentView>& segments = version.snapshot.segments;

  // Merging only segments of similar size copies each item a logarithmic number of times.
  auto first_merged = segments.end();
  for (size_t item_count = records.size(); first_merged != segments.begin(); --first_merged) {
    const SegmentView& view = *std::prev(first_merged);
    if (view.segment->sealed() || view.segment->range.begin < version.frozen_end ||
        view.live() > 2 * item_count || item_count + view.live() > block_slots) {
      break;
    }
    item_count += view.live();
    range.begin = view.segment->range.begin;
  }
  RecordBuffer merged_records;
  for (const SegmentView& view : std::span(first_merged, segments.end())) {
    RETURN_IF_ERROR(merged_records.AddLive(view));
  }
  merged_records.records().insert(merged_records.records().end(), records.begin(), records.end());

  ASSIGN_OR_RETURN(
      std::shared_ptr<const Segment> segment,
      BuildSegment({merged_records.records(), range, fields, schema.has_named_fields()},
                   PageWriter(cache), cache, {}));
  segments.erase(first_merged, segments.end());
  segments.push_back({std::move(segment), nullptr});
  return OkStatus();
}

StatusOr<std::vector<std::string_view>> FindTailDetails(const Snapshot& snapshot, size_t field,
                                                        std::span<const Record> records) {
  std::vector<std::string_view> details;
  IoCounters io;
  ColumnReader reader;
  for (const SegmentView& view : snapshot.segments) {
    const Segment& segment = *view.segment;
    const FieldSegment& data = segment.fields[field];
    if (segment.sealed() || !data.quantizer->has_reusable_details()) continue;
    for (uint32_t row = 0; row < segment.size && details.size() < records.size(); ++row) {
      ASSIGN_OR_RETURN(const SequenceEntry entry, segment.ReadSequenceEntry(row));
      if (entry.sequence != records[details.size()].sequence) continue;
      std::string_view& detail = details.emplace_back();
      if (!data.Contains(entry.slot)) continue;
      // The pages of the tail are resident, so the row outlives the reader.
      ASSIGN_OR_RETURN(detail, reader.Get(data.objects.details, data.ToFieldSlot(entry.slot), io));
    }
  }
  if (details.size() < records.size()) details.clear();
  return details;
}

StatusOr<std::vector<ItemRef>> ListAppendedItems(const Snapshot& snapshot, size_t count) {
  std::vector<ItemRef> items;
  for (const auto segment = static_cast<uint32_t>(snapshot.segments.size() - 1); count > 0;
       --count) {
    const Segment& last = *snapshot.segments.back().segment;
    ASSIGN_OR_RETURN(const SequenceEntry entry,
                     last.ReadSequenceEntry(static_cast<uint32_t>(last.size - count)));
    items.push_back({segment, entry.slot});
  }
  return items;
}

}  // namespace nearwell
