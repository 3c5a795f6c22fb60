// Lists the items that match a filter in order, a page at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/filter/evaluator.h"
#include "core/query/ordering.h"

namespace nearwell {

// An item's position in an Ordering, in which ties are broken by id.
struct ListPosition {
  std::string sort_key;
  std::string id;
};

struct ListedItem {
  ListPosition position;
  ItemRef item;
};

// Returns, in order, the first `count` items of `selection` that follow `after`. Their positions
// are charged to `reservation`.
StatusOr<std::vector<ListedItem>> ListItems(const Snapshot& snapshot, const Selection& selection,
                                            const Ordering& ordering,
                                            const std::optional<ListPosition>& after, size_t count,
                                            MemoryReservation& reservation,
                                            const TaskContext& context);

// Calls `visit` with each item of `selection`, oldest first.
Status VisitInWriteOrder(const Snapshot& snapshot, const Selection& selection, RecordVisitor visit);

}  // namespace nearwell
