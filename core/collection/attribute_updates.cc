#include "core/collection/attribute_updates.h"

#include <ranges>

#include "base/limits.h"

namespace nearwell {

StatusOr<std::vector<EditedItem>> EditAttributes(const Snapshot& snapshot,
                                                 std::span<const ItemRef> items,
                                                 const AttributeEdit& edit,
                                                 MemoryReservation& reservation,
                                                 const TaskContext& context) {
  // The attributes are held here, in the log's batch and in the memtable.
  constexpr size_t kCopyCount = 3;
  // An update below this size reserves nothing, and so does not compete with other calls.
  constexpr size_t kReservationStep = size_t{1} << 20;
  const size_t base_bytes = reservation.bytes();
  std::vector<EditedItem> edited_items;
  size_t total_bytes = 0;
  ColumnReader reader;
  IoCounters io;
  for (size_t count = 0; const ItemRef item : items) {
    if (++count % 4096 == 0) RETURN_IF_ERROR(context.Check());
    const auto [column, row] = snapshot.segments[item.segment].LocateAttributes(item.slot);
    ASSIGN_OR_RETURN(const std::string_view current, reader.Get(*column, row, io));
    std::string attributes = SetAttributes(current, edit.set);
    if (!edit.unset.empty()) attributes = RemoveAttributes(attributes, edit.unset);
    if (attributes == current) continue;
    if (attributes.size() > limits::kAttributeBytes) {
      ASSIGN_OR_RETURN(const PinnedSlice id, snapshot.ReadId(item, io));
      return WithField(
          "set", InvalidArgument("the attributes of item {} would have {} bytes; the limit is {}",
                                 Quote(id.bytes()), attributes.size(), limits::kAttributeBytes));
    }
    total_bytes += attributes.size();
    if (total_bytes > limits::kUpdateBytes) {
      return TooLargeError(fmt::format(
          "the attributes of the {} items would exceed {} MiB, which is the limit for one update; "
          "update fewer items at a time",
          items.size(), limits::kUpdateBytes >> 20));
    }
    RETURN_IF_ERROR(reservation.GrowTo(
        base_bytes + kCopyCount * (total_bytes - total_bytes % kReservationStep)));
    ASSIGN_OR_RETURN(const Sequence sequence, snapshot.GetSegment(item).ReadSequence(item.slot));
    edited_items.push_back({item, sequence, std::move(attributes)});
  }
  return edited_items;
}

StatusOr<Snapshot> ApplyEdits(Snapshot snapshot, std::span<const EditedItem> items,
                              PageCache& cache) {
  const auto in_same_segment = [](const EditedItem& a, const EditedItem& b) {
    return a.item.segment == b.item.segment;
  };
  for (const auto segment_items : items | std::views::chunk_by(in_same_segment)) {
    std::vector<UpdatedAttributes::Update> updates;
    for (const EditedItem& edited : segment_items)
      updates.push_back({edited.item.slot, edited.attributes});
    SegmentView& view = snapshot.segments[segment_items.front().item.segment];
    ASSIGN_OR_RETURN(view.updated_attributes,
                     UpdatedAttributes::Apply(view.updated_attributes.get(), view.segment->size,
                                              std::move(updates), cache));
  }
  return snapshot;
}

Status LoadAttributeUpdates(const CollectionState& state, SequenceRange range,
                            CollectionVersion& version) {
  Snapshot& snapshot = version.snapshot;
  std::vector<EditedItem> items;
  auto view = snapshot.segments.begin();
  RETURN_IF_ERROR(state.resources.store->ScanAttributeUpdates(
      state.id, range, [&](const AttributeUpdate& update) -> Status {
        version.last_update = std::max(version.last_update, update.number);
        while (view != snapshot.segments.end() && view->segment->range.end <= update.sequence)
          ++view;
        if (view == snapshot.segments.end() || update.number <= view->segment->last_update)
          return OkStatus();
        ASSIGN_OR_RETURN(const std::optional<ItemRef> item, snapshot.Find(update.sequence));
        if (item) items.push_back({*item, update.sequence, std::string(update.attributes)});
        return OkStatus();
      }));
  // The update that a segment records may have been deleted since, along with its item.
  for (const SegmentView& other : snapshot.segments)
    version.last_update = std::max(version.last_update, other.segment->last_update);
  std::ranges::sort(items, {}, &EditedItem::item);
  ASSIGN_OR_RETURN(snapshot, ApplyEdits(snapshot, items, state.resources.cache));
  return OkStatus();
}

}  // namespace nearwell
