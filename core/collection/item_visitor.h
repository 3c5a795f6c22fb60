#pragma once

#include <optional>
#include <span>

#include "core/search/segment.h"

namespace nearwell {

// Calls `visitor` with the record of each of `items` that is not nullopt, in order.
Status VisitItems(const Snapshot& snapshot, std::span<const std::optional<ItemRef>> items,
                  RecordVisitor visitor);

}  // namespace nearwell
