#pragma once

#include <vector>

#include "core/collection/resources.h"
#include "core/query/resolved_query.h"

namespace nearwell {

// Compares items as records: by the weighted sum of their distances in several fields.
//
// A field that is missing or blank in either item counts as its `missing_distance`. A pair must
// share at least one field, and have equal values of every attribute of `same`.
struct RecordComparison {
  std::vector<Clause> clauses;  // These have positive weights, and no objects.
  std::vector<AttributePath> same;
  // Unless this is set, a field that leaves out unrelated items is shared only if it has a common
  // term.
  bool includes_unrelated;
  ComputeResources& resources;
};

}  // namespace nearwell
