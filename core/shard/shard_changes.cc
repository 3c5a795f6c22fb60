#include "core/shard/shard_changes.h"

#include "core/collection/attribute_updates.h"
#include "core/collection/record_buffer.h"
#include "core/collection/statistics.h"
#include "core/collection/tail.h"
#include "core/search/id_lookup.h"

namespace nearwell {
namespace {

Status AppendRecords(std::span<const Record> records, const Schema& schema, PageCache& cache,
                     Snapshot& shard) {
  RecordBuffer aligned;
  for (const Record& record : records) aligned.Add(record);
  CollectionVersion version{std::move(shard), nullptr};
  const SequenceRange range = {records.front().sequence, records.back().sequence + 1};
  Status status = AppendToTail(aligned.records(), range, schema, cache, version);
  shard = std::move(version.snapshot);
  return status;
}

// Visits the members of `slots`, which may be null.
template <typename Visitor>
Status ForEachSlot(const Bitmap* slots, uint32_t slot_count, Visitor visit) {
  if (slots == nullptr) return OkStatus();
  for (uint32_t slot = slots->FindNext(0); slot < slot_count; slot = slots->FindNext(slot + 1))
    RETURN_IF_ERROR(visit(slot));
  return OkStatus();
}

}  // namespace

Status ApplySection(const LogSection& section, const Schema& schema, bool updates_statistics,
                    PageCache& cache, Snapshot& shard) {
  RETURN_IF_ERROR(ApplyUpdates(section.updates, cache, shard));

  std::vector<std::string_view> ids = section.erased_ids;
  for (const Record& record : section.records) ids.push_back(record.item.id);
  ASSIGN_OR_RETURN(const std::vector<std::optional<ItemRef>> found, FindByIds(shard.segments, ids));
  std::vector<ItemRef> deleted_items;
  Deleter deleter(shard);
  for (const std::optional<ItemRef>& item : found) {
    if (item) deleter.Delete(deleted_items.emplace_back(*item));
  }
  // An append may merge away the deleted items, so they leave the statistics first.
  if (updates_statistics && !deleted_items.empty()) {
    std::ranges::sort(deleted_items);
    RETURN_IF_ERROR(UpdateStatistics({}, deleted_items, shard));
  }

  if (section.records.empty()) return OkStatus();
  RETURN_IF_ERROR(AppendRecords(section.records, schema, cache, shard));
  if (!updates_statistics) return OkStatus();
  ASSIGN_OR_RETURN(const std::vector<ItemRef> added_items,
                   ListAppendedItems(shard, section.records.size()));
  return UpdateStatistics(added_items, {}, shard);
}

Status ApplyUpdates(std::span<const LogSection::Update> updates, PageCache& cache,
                    Snapshot& shard) {
  if (updates.empty()) return OkStatus();
  std::vector<EditedItem> items;
  for (const auto& [sequence, attributes] : updates) {
    ASSIGN_OR_RETURN(const std::optional<ItemRef> item, shard.Find(sequence));
    if (!item) return MalformedError("attribute update");
    items.push_back({*item, sequence, std::string(attributes)});
  }
  std::ranges::sort(items, {}, &EditedItem::item);
  ASSIGN_OR_RETURN(shard, ApplyEdits(shard, items, cache));
  return OkStatus();
}

StatusOr<Amendments> Amendments::Create(std::span<const SegmentView> segments) {
  Amendments amendments;
  for (const SegmentView& view : segments) {
    const Segment& segment = *view.segment;
    RETURN_IF_ERROR(ForEachSlot(view.deleted.get(), segment.size, [&](uint32_t slot) -> Status {
      ASSIGN_OR_RETURN(amendments.deleted_sequences.emplace_back(), segment.ReadSequence(slot));
      return OkStatus();
    }));
    AttributeReader reader(view);
    RETURN_IF_ERROR(
        ForEachSlot(view.updated_attributes ? &view.updated_attributes->slots() : nullptr,
                    segment.size, [&](uint32_t slot) -> Status {
                      if (!view.IsLive(slot)) return OkStatus();
                      ASSIGN_OR_RETURN(const Sequence sequence, segment.ReadSequence(slot));
                      ASSIGN_OR_RETURN(const std::string_view attributes, reader.Read(slot));
                      LogSection::AppendUpdate({sequence, attributes}, amendments.updates);
                      return OkStatus();
                    }));
  }
  std::ranges::sort(amendments.deleted_sequences);
  return amendments;
}

Status Amendments::ApplyTo(Snapshot& shard, PageCache& cache) const {
  RETURN_IF_ERROR(MarkDeleted(deleted_sequences, shard).status());
  ASSIGN_OR_RETURN(const LogSection section, LogSection::Parse(updates));
  return ApplyUpdates(section.updates, cache, shard);
}

StatusOr<std::string> EncodeRecords(const std::shared_ptr<const Segment>& segment) {
  const SegmentView view = {segment, nullptr};
  std::string bytes;
  bytes.reserve(segment->item_bytes);
  IoCounters io;
  for (uint32_t slot = 0; slot < segment->size; ++slot) {
    ASSIGN_OR_RETURN(const Sequence sequence, segment->ReadSequence(slot));
    ASSIGN_OR_RETURN(const PinnedItem item, PinnedItem::Read(view, slot, kAllFields, io));
    LogSection::AppendRecord({sequence, item.view()}, bytes);
  }
  return bytes;
}

}  // namespace nearwell
