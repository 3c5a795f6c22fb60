#include "core/search/segment.h"

#include <algorithm>

#include "core/search/id_lookup.h"
#include "core/search/packed_fields.h"

namespace nearwell {

StatusOr<SequenceEntry> Segment::ReadSequenceEntry(uint32_t row) const {
  IoCounters io;
  ASSIGN_OR_RETURN(const PinnedSlice version, versions.Get(row, io));
  return LoadUnaligned<SequenceEntry>(version.bytes().data());
}

StatusOr<Sequence> Segment::ReadSequence(uint32_t slot) const {
  IoCounters io;
  ASSIGN_OR_RETURN(const PinnedSlice row, version_rows.Get(slot, io));
  ASSIGN_OR_RETURN(const SequenceEntry version,
                   ReadSequenceEntry(LoadUnaligned<uint32_t>(row.bytes().data())));
  return Sequence{version.sequence};
}

StatusOr<std::optional<uint32_t>> Segment::FindSlot(Sequence sequence) const {
  if (!range.Contains(sequence)) return std::nullopt;
  // The row is at most `gaps` below `offset`, which bounds the binary search.
  const uint64_t offset = sequence - range.begin;
  const uint64_t gaps = range.end - range.begin - size;
  auto low = static_cast<uint32_t>(offset - std::min(offset, gaps));
  auto high = static_cast<uint32_t>(std::min<uint64_t>(offset + 1, size));
  while (low < high) {
    const uint32_t middle = low + (high - low) / 2;
    ASSIGN_OR_RETURN(const SequenceEntry version, ReadSequenceEntry(middle));
    if (version.sequence == sequence) return uint32_t{version.slot};
    if (version.sequence < sequence) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

uint32_t Segment::GetRandomAccessCost() const {
  uint32_t cost = 0;
  for (const FieldSegment& field : fields)
    cost = std::max(cost, field.quantizer->random_access().cost);
  return cost;
}

Status PinnedItem::PackFields(const Segment& segment, uint32_t slot, FieldMask fields,
                              IoCounters& io) {
  for (const FieldSegment& field : segment.fields) {
    const bool is_read = (std::exchange(fields, fields >> 1) & 1) != 0 && field.Contains(slot);
    ASSIGN_OR_RETURN(const PinnedSlice bytes, is_read ? field.ReadObject(slot, io) : PinnedSlice());
    PackField(is_read ? FieldObject(bytes.bytes()) : std::nullopt, packed_fields);
  }
  return OkStatus();
}

StatusOr<uint32_t> IdOrderReader::FindLowerBound(std::string_view id) {
  uint32_t low = 0;
  for (uint32_t high = segment_.size; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    ASSIGN_OR_RETURN(const uint32_t slot, ReadSlot(middle));
    ASSIGN_OR_RETURN(const std::string_view probe, ReadId(slot));
    if (probe < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

StatusOr<uint32_t> IdOrderReader::ReadSlot(uint32_t rank) {
  ASSIGN_OR_RETURN(const std::string_view slot, slots_.Get(segment_.slots_by_id, rank, io_));
  return LoadUnaligned<uint32_t>(slot.data());
}

StatusOr<std::optional<ItemRef>> Snapshot::FindById(std::string_view id) const {
  ASSIGN_OR_RETURN(const auto items, FindByIds(segments, {&id, 1}));
  return items.front();
}

StatusOr<std::optional<ItemRef>> Snapshot::Find(Sequence sequence) const {
  const auto precedes = [&](const SegmentView& view) {
    return view.segment->range.end <= sequence;
  };
  auto view = is_sharded ? segments.begin() : std::ranges::partition_point(segments, precedes);
  for (; view != segments.end(); ++view) {
    ASSIGN_OR_RETURN(const std::optional<uint32_t> slot, view->segment->FindSlot(sequence));
    if (slot) return ItemRef{static_cast<uint32_t>(view - segments.begin()), *slot};
    if (!is_sharded) break;
  }
  return std::nullopt;
}

double Snapshot::GetReferenceNorm() const {
  double norm = 0;
  for (const SegmentView& view : segments) {
    if (const FieldSegment& data = view.segment->fields[field]; data.size > 0)
      norm = std::max(norm, data.quantizer->reference_norm());
  }
  return norm;
}

uint64_t Snapshot::CountItems() const {
  uint64_t items = 0;
  for (const SegmentView& view : segments) items += view.live();
  return items;
}

StatusOr<std::shared_ptr<const std::vector<uint32_t>>> Snapshot::FindBlankSlots(
    uint32_t segment, const TaskContext& task) const {
  const FieldSegment& data = GetField(segment);
  if (auto cached = data.blank_slots.load()) return cached;
  auto slots = std::make_shared<std::vector<uint32_t>>();
  ColumnReader reader;
  IoCounters io;
  for (uint32_t slot = 0; slot < segments[segment].segment->size; ++slot) {
    if (slot % 4096 == 0) RETURN_IF_ERROR(task.Check());
    if (!data.Contains(slot)) {
      slots->push_back(slot);
    } else if (space().has_blanks()) {
      ASSIGN_OR_RETURN(const std::string_view object,
                       reader.Get(data.objects.originals, data.ToFieldSlot(slot), io));
      if (space().IsBlank(object)) slots->push_back(slot);
    }
  }
  data.blank_slots = slots;
  return slots;
}

Status Snapshot::PrepareSpace(uint32_t prepared_field, const TaskContext& task) const {
  if (spaces[prepared_field]->is_prepared()) return OkStatus();
  return spaces[prepared_field]->Prepare([&](Space::ObjectVisitor visit) -> Status {
    ColumnReader reader;
    IoCounters io;
    for (const SegmentView& view : segments) {
      const FieldSegment& data = view.segment->fields[prepared_field];
      for (uint32_t slot = 0; slot < data.size; ++slot) {
        if (slot % 4096 == 0) RETURN_IF_ERROR(task.Check());
        if (!view.IsLive(data.ToItemSlot(slot))) continue;
        ASSIGN_OR_RETURN(const std::string_view object,
                         reader.Get(data.objects.originals, slot, io));
        visit(object);
      }
    }
    return OkStatus();
  });
}

std::shared_ptr<const Snapshot> SelectField(std::shared_ptr<const Snapshot> snapshot,
                                            uint32_t field) {
  if (snapshot->field == field) return snapshot;
  auto selected = std::make_shared<Snapshot>(*snapshot);
  selected->field = field;
  return selected;
}

StatusOr<uint32_t> CheckObject(std::string_view object, const Space& space, uint32_t dimension) {
  ASSIGN_OR_RETURN(const uint32_t object_dimension, space.Check(object));
  if (dimension == 0 || object_dimension == dimension) return object_dimension;
  return WithReason(
      reason::kDimensionMismatch,
      InvalidArgument("{} has dimension {}; collection expects {}",
                      8 * object.size() == object_dimension ? "fingerprint" : "vector",
                      object_dimension, dimension));
}

void Deleter::Delete(ItemRef item) {
  std::shared_ptr<Bitmap>& copy = bitmap_copies_[item.segment];
  if (!copy) {
    SegmentView& view = snapshot_.segments[item.segment];
    copy = std::make_shared<Bitmap>(view.deleted ? *view.deleted : Bitmap(view.segment->size));
    if (const auto live_slots = std::exchange(view.live_slots, nullptr)) {
      copy->InsertAll(*live_slots);
      copy->Invert();
    }
    view.deleted = copy;
  }
  copy->Insert(item.slot);
}

}  // namespace nearwell
