#pragma once

#include "core/cluster/neighbours.h"

namespace nearwell {

// Takes the pairs that Join() gives in order of distance, then of the ids of `a` and of `b`, and
// visits each one unless it has an item that is taken. If `others` is null, they are the pairs of
// SelfJoin(), and `a` has the lesser id.
Status JoinOneToOne(const ItemOrdinalMap& items, const ItemOrdinalMap* others, SearchParams params,
                    MemoryReservation& memory, const TaskContext& task, PairVisitor visit);

}  // namespace nearwell
