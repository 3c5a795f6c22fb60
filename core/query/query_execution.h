#pragma once

#include <span>

#include "core/query/resolved_query.h"
#include "core/query/search_options.h"
#include "core/query/search_results.h"
#include "core/search/search_executor.h"

namespace nearwell {

// Filters, searches, fuses and arranges a non-empty prefix of `queries`, whose spaces must be
// prepared. The prefix ends where their snapshot or field changes, or where the hits would take too
// much memory.
StatusOr<SearchResults> ExecuteQueries(std::span<const ResolvedQuery> queries,
                                       const SearchOptions& options, FilterCache& filters,
                                       SearchExecutor& executor,
                                       SearchExecutor::Checkpoint checkpoint,
                                       const TaskContext& context);

}  // namespace nearwell
