#include "core/collection/item_visitor.h"

namespace nearwell {

Status VisitItems(const Snapshot& snapshot, std::span<const std::optional<ItemRef>> items,
                  RecordVisitor visitor) {
  IoCounters io;
  for (const std::optional<ItemRef>& item : items) {
    if (!item) continue;
    ASSIGN_OR_RETURN(const Sequence sequence, snapshot.GetSegment(*item).ReadSequence(item->slot));
    ASSIGN_OR_RETURN(const PinnedItem pinned, snapshot.ReadItem(*item, kAllFields, io));
    RETURN_IF_ERROR(visitor({sequence, pinned.view()}));
  }
  return OkStatus();
}

}  // namespace nearwell
