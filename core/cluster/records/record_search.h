#pragma once

#include "core/cluster/bulk_search.h"

namespace nearwell {

// Finds the hits among `targets` of each of `queries`, which are nodes of `items`. Both maps have a
// RecordComparison with corresponding clauses, and no blanks. If they share their snapshot, an item
// is at distance 0 from itself.
//
// `visit` is called as by BulkSearch, but in query order only if `params.k` is set. With
// `finds_later_items`, each pair of one map is found once, from its lower node.
Status SearchRecords(const ItemOrdinalMap& items, std::span<const Node> queries,
                     const ItemOrdinalMap& targets, SearchParams params, bool finds_later_items,
                     const TaskContext& task, BulkSearch::Visit visit);

}  // namespace nearwell
