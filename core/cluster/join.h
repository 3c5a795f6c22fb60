#pragma once

// Similarity joins. Pairs are streamed to `visit` one at a time, and never all buffered. Blank
// items are in no pair.

#include "core/cluster/neighbours.h"
#include "core/collection/collection.h"
#include "core/search/query.h"

namespace nearwell {

// Pairs each item with its hits among the other items. If `params.k` is unlimited, each pair is
// visited once.
Status SelfJoin(const ItemOrdinalMap& items, SearchParams params, const TaskContext& task,
                PairVisitor visit);

// Pairs each of `items` with its hits among `others`, under the metric of `others`.
Status Join(const ItemOrdinalMap& items, const ItemOrdinalMap& others, SearchParams params,
            const TaskContext& task, PairVisitor visit);

// One side of a join.
struct JoinedField {
  std::string collection;
  FieldConfig config;
  const MetricType& metric;
  uint32_t dimension;
};

// Returns an error if the fields differ in metric, dimension, a setting that affects distances, or
// an FPS header option that both have.
Status CheckJoinable(const JoinedField& a, const JoinedField& b);

}  // namespace nearwell
