// The data that a search reads: segments, and a snapshot of which items are live.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "core/attributes/updated_attributes.h"
#include "core/search/field_segment.h"
#include "core/space/space.h"
#include "storage/column.h"
#include "storage/record.h"

namespace nearwell {

// A row of Segment::versions.
struct [[gnu::packed]] SequenceEntry {
  Sequence sequence;
  uint32_t slot;
};

// An immutable index over the items in one range of sequence numbers that were live when it was
// built. Each item has a slot. The segments of a collection's tail are in memory only.
struct Segment {
  SequenceRange range;
  uint32_t size = 0;
  uint64_t bytes = 0;       // The total size of the pages.
  uint64_t item_bytes = 0;  // The memory that the items need during a segment build.
  // The attributes include every update of these items up to this number.
  UpdateNumber last_update = 0;
  std::unique_ptr<const PageFile> file;
  PageExtent directory;
  std::vector<FieldSegment> fields;
  bool has_named_fields = false;

  // These are indexed by slot.
  Column ids;
  AttributeTable attributes;
  Column id_ranks;      // Breaks ties without reading ids.
  Column version_rows;  // Each slot's row in `versions`.

  Column slots_by_id;  // The inverse of `id_ranks`.
  Column versions;     // Sorted by sequence number.
  MemoryReservation reservation;
  // A cache of FindByIds().
  mutable std::atomic<std::shared_ptr<const std::vector<uint64_t>>> id_filter;

  bool sealed() const { return file->stored(); }

  StatusOr<SequenceEntry> ReadSequenceEntry(uint32_t row) const;
  StatusOr<Sequence> ReadSequence(uint32_t slot) const;
  StatusOr<std::optional<uint32_t>> FindSlot(Sequence sequence) const;
  // Returns the highest RandomAccessCosts::cost of the fields.
  uint32_t GetRandomAccessCost() const;
};

// Reads the slots of a segment in the order of their ids. Not thread-safe.
class IdOrderReader {
 public:
  explicit IdOrderReader(const Segment& segment) : segment_(segment) {}

  // Returns the rank of the first id that is not less than `id`.
  StatusOr<uint32_t> FindLowerBound(std::string_view id);
  StatusOr<uint32_t> ReadSlot(uint32_t rank);
  // The result is valid until the next call.
  StatusOr<std::string_view> ReadId(uint32_t slot) { return ids_.Get(segment_.ids, slot, io_); }

 private:
  const Segment& segment_;
  ColumnReader slots_;
  ColumnReader ids_;
  IoCounters io_;
};

// A segment, with what has happened to its items since it was built.
struct SegmentView {
  std::shared_ptr<const Segment> segment;
  std::shared_ptr<const Bitmap> deleted;                          // Null if no item is deleted.
  std::shared_ptr<const UpdatedAttributes> updated_attributes{};  // Null if there are none.
  // A selective filter sets this in place of `deleted`, to the ascending slots that pass it.
  std::shared_ptr<const std::vector<uint32_t>> live_slots{};

  uint32_t live() const {
    if (live_slots) return static_cast<uint32_t>(live_slots->size());
    return segment->size - (deleted ? deleted->count() : 0);
  }
  bool IsLive(uint32_t slot) const {
    if (live_slots) return std::ranges::binary_search(*live_slots, slot);
    return !deleted || !deleted->Contains(slot);
  }

  size_t update_bytes() const {
    return updated_attributes ? updated_attributes->memory_bytes() : 0;
  }
  template <typename Visitor>
  void ForEachAttributeTable(Visitor visit) const {
    visit(segment->attributes);
    if (!updated_attributes) return;
    for (const UpdatedAttributes::Layer& layer : updated_attributes->layers())
      visit(layer.data->table);
  }
  RowRef LocateAttributes(uint32_t slot) const {
    return updated_attributes && updated_attributes->slots().Contains(slot)
               ? updated_attributes->Locate(slot)
               : RowRef{&segment->attributes.rows(), slot};
  }
};

// Reads the current attributes of nearby slots. Not thread-safe.
class AttributeReader {
 public:
  explicit AttributeReader(const SegmentView& view) : view_(view) {}

  // The result is valid until the next call.
  StatusOr<std::string_view> Read(uint32_t slot) {
    const auto [column, row] = view_.LocateAttributes(slot);
    return reader_.Get(*column, row, io_);
  }

 private:
  const SegmentView& view_;
  ColumnReader reader_;
  IoCounters io_;
};

// A set of a collection's fields, with a bit for each.
using FieldMask = uint32_t;
inline constexpr FieldMask kNoFields = 0;
inline constexpr FieldMask kAllFields = UINT32_MAX;

// An item whose pages are pinned.
struct PinnedItem {
  PinnedSlice id;
  PinnedSlice object;
  PinnedSlice attributes;
  std::string packed_fields;  // Replaces `object` if the fields are named.

  ItemView view() const {
    return {id.bytes(), packed_fields.empty() ? object.bytes() : packed_fields, attributes.bytes()};
  }

  // Reads only the objects of `fields`.
  static StatusOr<PinnedItem> Read(const SegmentView& view, uint32_t slot, FieldMask fields,
                                   IoCounters& io) {
    PinnedItem item;
    ASSIGN_OR_RETURN(item.id, view.segment->ids.Get(slot, io));
    const auto [column, row] = view.LocateAttributes(slot);
    ASSIGN_OR_RETURN(item.attributes, column->Get(row, io));
    if (fields == kNoFields) return item;
    if (view.segment->has_named_fields) {
      RETURN_IF_ERROR(item.PackFields(*view.segment, slot, fields, io));
    } else {
      ASSIGN_OR_RETURN(item.object, view.segment->fields.front().objects.originals.Get(slot, io));
    }
    return item;
  }

 private:
  Status PackFields(const Segment& segment, uint32_t slot, FieldMask fields, IoCounters& io);
};

// These are indexed by field. A dimension is 0 until the first object fixes it.
using Spaces = absl::InlinedVector<std::shared_ptr<const Space>, 2>;
using Dimensions = absl::InlinedVector<uint32_t, 2>;

// Returns the dimension of `object`, or an error if it is not valid as an item or a query in a
// field of `dimension`.
StatusOr<uint32_t> CheckObject(std::string_view object, const Space& space, uint32_t dimension);

// An immutable point-in-time view of a collection.
struct Snapshot {
  Spaces spaces;
  Dimensions dimensions;
  std::vector<SegmentView> segments{};  // In sequence order: sealed segments, then the tail.
  uint32_t field = 0;                   // The field that a search and the methods below refer to.
  // If set, `segments` lists one shard after another, and each of those is in sequence order.
  bool is_sharded = false;
  // If set, the collection has other items too, so a name that no item has here may be valid.
  bool is_partial = false;

  const Space& space() const { return *spaces[field]; }
  uint32_t dimension() const { return dimensions[field]; }
  const FieldSegment& GetField(size_t segment) const {
    return segments[segment].segment->fields[field];
  }

  const Segment& GetSegment(ItemRef item) const { return *segments[item.segment].segment; }

  StatusOr<PinnedSlice> ReadId(ItemRef item, IoCounters& io) const {
    return GetSegment(item).ids.Get(item.slot, io);
  }
  StatusOr<PinnedSlice> ReadObject(ItemRef item, IoCounters& io) const {
    return GetField(item.segment).ReadObject(item.slot, io);
  }
  StatusOr<PinnedSlice> ReadAttributes(ItemRef item, IoCounters& io) const {
    const auto [column, row] = segments[item.segment].LocateAttributes(item.slot);
    return column->Get(row, io);
  }
  StatusOr<PinnedItem> ReadItem(ItemRef item, FieldMask fields, IoCounters& io) const {
    return PinnedItem::Read(segments[item.segment], item.slot, fields, io);
  }

  // Returns the rank of `item` in its segment's id order. It is inlined because a call per hit
  // would slow a large range search.
  [[gnu::always_inline]] StatusOr<uint32_t> ReadIdRank(ItemRef item, ColumnReader& reader,
                                                       IoCounters& io) const {
    ASSIGN_OR_RETURN(const std::string_view rank,
                     reader.Get(GetSegment(item).id_ranks, item.slot, io));
    return LoadUnaligned<uint32_t>(rank.data());
  }

  // Returns the item with `sequence`, live or deleted, if a segment still holds it.
  StatusOr<std::optional<ItemRef>> Find(Sequence sequence) const;

  // Returns the live item with `id`, or nullopt. It searches every segment.
  StatusOr<std::optional<ItemRef>> FindById(std::string_view id) const;

  uint64_t CountItems() const;
  // Returns the largest Quantizer::reference_norm() of the segments that have the field.
  double GetReferenceNorm() const;

  // Returns the item slots of `segment` that lack the field or have a blank object. The first call
  // reads every object.
  StatusOr<std::shared_ptr<const std::vector<uint32_t>>> FindBlankSlots(
      uint32_t segment, const TaskContext& task) const;

  // Makes the space of `prepared_field` ready to give distances; see Space::Prepare(). The snapshot
  // must not be filtered.
  Status PrepareSpace(uint32_t prepared_field, const TaskContext& task) const;
};

// Returns `snapshot` with its `field` set.
std::shared_ptr<const Snapshot> SelectField(std::shared_ptr<const Snapshot> snapshot,
                                            uint32_t field);

// Marks items as deleted in an unpublished snapshot, copying each bitmap on first write.
class Deleter {
 public:
  explicit Deleter(Snapshot& snapshot)
      : snapshot_(snapshot), bitmap_copies_(snapshot.segments.size()) {}

  void Delete(ItemRef item);

 private:
  Snapshot& snapshot_;
  std::vector<std::shared_ptr<Bitmap>> bitmap_copies_;  // Indexed by segment.
};

}  // namespace nearwell
