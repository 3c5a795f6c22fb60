// Evaluates predicates on the segments of a snapshot.
#pragma once

#include <optional>
#include <vector>

#include "core/filter/predicate.h"
#include "core/filter/slot_set.h"
#include "core/search/segment.h"

namespace nearwell {

// Some of a snapshot's items, indexed by segment.
using Selection = std::vector<SlotSet>;

uint64_t CountItems(const Selection& selection);
Selection ToSelection(const Snapshot& snapshot, std::span<const ItemRef> items);

SlotSet GetLiveSlots(const SegmentView& view);

// Returns the live items of `snapshot` that match `predicate`.
StatusOr<Selection> FindMatches(const Snapshot& snapshot, const Predicate& predicate,
                                const TaskContext& context);

// Returns the live slots of `view` that match `predicate`.
StatusOr<SlotSet> FindMatches(const SegmentView& view, const Predicate& predicate,
                              const TaskContext& context);
// Returns those of `candidates` that match `predicate`, whether or not they are live.
StatusOr<SlotSet> FindMatchesAmong(const SegmentView& view, const Predicate& predicate,
                                   const SlotSet& candidates, const TaskContext& context);

// Returns some live item that matches `leaf`, whose path must not be empty, or nullopt.
StatusOr<std::optional<ItemRef>> FindAnyMatch(const Snapshot& snapshot, const Predicate& leaf,
                                              const TaskContext& context);

// Returns `view` with only `live_slots`, which must be live in it. If `allows_list` is set and they
// are few, the result lists them so that a search scores them directly.
SegmentView RestrictView(SegmentView view, SlotSet live_slots, bool allows_list);

}  // namespace nearwell
