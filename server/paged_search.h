#pragma once

#include "core/query/cursor_cache.h"
#include "server/backend.h"

namespace nearwell {

// Handles a Search call. The first page runs the search, and later pages come from `cursor_cache`.
// It ignores any part of a page token from an "@", which Backend::RouteSearch() may add.
Status HandleSearch(Call& call, const v1::SearchRequest& request, SearchTarget& target,
                    CursorCache& cursor_cache, v1::SearchResponse& reply);

}  // namespace nearwell
