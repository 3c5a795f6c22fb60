#pragma once

#include <span>

#include "core/search/collector.h"

namespace nearwell {

// Reranks the likely hits of all `collectors` in storage order, so that each original is read and
// prepared once for all the queries that need it. `computer` must be bound to their queries.
Status RerankTogether(const Snapshot& snapshot, DistanceComputer& computer,
                      std::span<Collector> collectors, WorkCounter& work_counter);

}  // namespace nearwell
