#include "core/collection/statistics.h"

#include <algorithm>

#include "core/search/packed_fields.h"

namespace nearwell {
namespace {

// Replaces each of `spaces` that has statistics, after fill(field, update).
template <typename Fill>
Status UpdateSpaces(Spaces& spaces, Fill fill) {
  for (uint32_t field = 0; field < spaces.size(); ++field) {
    if (!spaces[field]->has_statistics()) continue;
    const std::unique_ptr<StatisticsUpdate> update = spaces[field]->BeginStatisticsUpdate();
    RETURN_IF_ERROR(fill(field, *update));
    spaces[field] = update->Finish();
  }
  return OkStatus();
}

// Passes the details of items to a StatisticsUpdate.
class DetailReader {
 public:
  explicit DetailReader(StatisticsUpdate& update) : update_(update) {}

  // Does nothing if the item lacks `field`.
  Status Apply(const FieldSegment& field, uint32_t item_slot, bool is_added) {
    if (!field.Contains(item_slot)) return OkStatus();
    ASSIGN_OR_RETURN(const std::string_view detail,
                     reader_.Get(field.objects.details, field.ToFieldSlot(item_slot), io_));
    is_added ? update_.Add(detail) : update_.Remove(detail);
    return OkStatus();
  }

 private:
  StatisticsUpdate& update_;
  ColumnReader reader_;
  IoCounters io_;
};

Status AddLiveItems(const SegmentView& view, uint32_t field, StatisticsUpdate& update) {
  const Segment& segment = *view.segment;
  const FieldSegment& data = segment.fields[field];
  if (segment.sealed()) {
    ASSIGN_OR_RETURN(const std::string summary, segment.file->Read(data.statistics));
    RETURN_IF_ERROR(update.AddSerialized(summary));
  }
  DetailReader details(update);
  for (uint32_t slot = 0; slot < segment.size; ++slot) {
    const bool is_live = view.IsLive(slot);
    if (is_live != segment.sealed()) RETURN_IF_ERROR(details.Apply(data, slot, is_live));
  }
  return OkStatus();
}

}  // namespace

bool HasStatistics(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.spaces, &Space::has_statistics);
}

Status UpdateStatistics(std::span<const ItemRef> added_items,
                        std::span<const ItemRef> deleted_items, Snapshot& snapshot) {
  return UpdateSpaces(snapshot.spaces, [&](uint32_t field, StatisticsUpdate& update) {
    DetailReader details(update);
    for (const auto& [items, is_added] : {std::pair(added_items, true), {deleted_items, false}}) {
      for (const ItemRef item : items)
        RETURN_IF_ERROR(
            details.Apply(snapshot.GetSegment(item).fields[field], item.slot, is_added));
    }
    return OkStatus();
  });
}

Status AddLiveItemsToStatistics(Snapshot& snapshot) {
  return UpdateSpaces(snapshot.spaces, [&](uint32_t field, StatisticsUpdate& update) {
    for (const SegmentView& view : snapshot.segments)
      RETURN_IF_ERROR(AddLiveItems(view, field, update));
    return OkStatus();
  });
}

StatusOr<Spaces> ComputeSpacesFromRecords(const CollectionState& state) {
  const auto scan_objects = [&](uint32_t field, Space::ObjectVisitor visit) {
    return state.resources.store->ScanRecords(state.id, {}, [&](const Record& record) {
      if (const FieldObject object =
              GetFieldObject(record.item.object, state.schema.has_named_fields(), field)) {
        visit(*object);
      }
      return OkStatus();
    });
  };
  Spaces spaces = state.schema.CreateEmptySnapshot().spaces;
  RETURN_IF_ERROR(UpdateSpaces(spaces, [&](uint32_t field, StatisticsUpdate& update) {
    const std::shared_ptr<const Quantizer> quantizer = spaces[field]->CreateUntrainedQuantizer(0);
    std::string detail;
    return scan_objects(field, [&](std::string_view object) {
      quantizer->EncodeBlock({&object, 1}, {&detail, 1});
      update.Add(detail);
    });
  }));
  for (uint32_t field = 0; field < spaces.size(); ++field) {
    RETURN_IF_ERROR(spaces[field]->Prepare(
        [&](Space::ObjectVisitor visit) { return scan_objects(field, visit); }));
  }
  return spaces;
}

void ReserveStatisticsMemory(PageCache& cache, const Spaces& spaces,
                             std::shared_ptr<const MemoryReservation>& reservation) {
  size_t bytes = 0;
  for (const auto& space : spaces) bytes += space->statistics_bytes();
  // Old versions keep their reservations, so renewing it at every write would evict pages.
  const size_t reserved_bytes = reservation ? reservation->bytes() : 0;
  if (bytes <= reserved_bytes && 2 * bytes >= reserved_bytes) return;
  reservation.reset();
  reservation = std::make_shared<MemoryReservation>(cache.Reserve(bytes * 9 / 8));
}

}  // namespace nearwell
