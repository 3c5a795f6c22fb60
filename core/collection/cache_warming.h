#pragma once

#include "core/collection/resources.h"
#include "core/search/segment.h"

namespace nearwell {

// Loads the sketches, details, ids and originals of `segment` into the page cache, in that order
// and while they fit without an eviction. It stops at an error, which a later read will report.
void WarmPageCache(const Segment& segment, const ComputeResources& resources,
                   const TaskContext& context);

}  // namespace nearwell
