#pragma once

#include <span>

#include "core/collection/state.h"

namespace nearwell {

// Appends `records`, which cover `range`, to `version` as an in-memory segment with the scan
// index. Small preceding segments are merged into it, so that single writes accumulate into full
// blocks. The statistics are not updated.
Status AppendToTail(std::span<const Record> records, SequenceRange range, const Schema& schema,
                    PageCache& cache, CollectionVersion& version);

// Returns the last `count` items that AppendToTail() has added to `snapshot`.
StatusOr<std::vector<ItemRef>> ListAppendedItems(const Snapshot& snapshot, size_t count);

// Returns the detail of each of `records` in `field`, or nothing unless the tail holds a reusable
// one for all. They are valid as long as `snapshot` is.
StatusOr<std::vector<std::string_view>> FindTailDetails(const Snapshot& snapshot, size_t field,
                                                        std::span<const Record> records);

}  // namespace nearwell
