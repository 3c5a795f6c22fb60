#pragma once

// Stemming by clustering: a word's class is its component in the range graph under `morph`.

#include "core/cluster/item_ordinal_map.h"
#include "core/collection/resources.h"
#include "core/collection/schema.h"

namespace nearwell {

// Returns the radius that agrees best with Snowball. Without term statistics, all distances are far
// smaller.
inline double GetDefaultClassRadius(const Space& space) {
  return space.has_statistics() ? 0.4 : 0.02;
}

Status CheckStemmable(const MetricType& metric);

// Calls `visit` for each of `words`, in order, with the shortest stored word of its class. Only
// those classes are explored. A word that is not stored takes the class of the most similar stored
// word, or is its own stem if there is none.
Status Stem(Objects words, const ItemOrdinalMap& vocabulary, double radius,
            ComputeResources& resources, const TaskContext& task,
            absl::FunctionRef<Status(std::string_view word, std::string_view stem)> visit);

}  // namespace nearwell
