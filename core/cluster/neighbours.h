// Searches for stored items, by one field or by a RecordComparison. The maps must have no blanks.
// `visit` is called as by BulkSearch.
#pragma once

#include "core/cluster/bulk_search.h"

namespace nearwell {

using NeighbourVisitor = absl::FunctionRef<Status(Node query, std::span<const Hit> hits)>;
using PairVisitor = absl::FunctionRef<Status(ItemRef a, const Hit& b)>;

// Visits the hits among `targets` of each of `queries`, which are nodes of `items`. If `params.k`
// is set, they come in the order of `queries`.
Status FindNeighbours(const ItemOrdinalMap& items, std::span<const Node> queries,
                      const ItemOrdinalMap& targets, SearchParams params, const TaskContext& task,
                      NeighbourVisitor visit);

// Visits each pair within `radius` once, with the lower node as `a`.
Status FindPairs(const ItemOrdinalMap& items, double radius, const TaskContext& task,
                 PairVisitor visit);

}  // namespace nearwell
