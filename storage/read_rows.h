#pragma once

#include <array>
#include <vector>

#include "storage/column.h"

namespace nearwell {

struct RowRef {
  const Column* column;
  uint32_t row;
};

// Calls visit(i, bytes) with the bytes of get_row(i), for each i in [0, count). Rows are pinned and
// prefetched kDepth ahead, so that CPU cache misses overlap with one another and with `visit`. An
// uncached row is read from disk in one batch with the rows after it.
template <size_t kDepth, typename GetRow, typename Visitor>
Status ReadRows(size_t count, IoCounters& io, GetRow get_row, Visitor visit) {
  // A prefetch stalls while many lines are in flight, so a longer row is only begun early.
  constexpr size_t kEarlyBytes = 832;
  std::array<PinnedSlice, kDepth> ring;
  for (size_t i = 0; i < std::min(count, kDepth); ++i) {
    const RowRef next = get_row(i);
    next.column->PrefetchLocation(next.row);
  }
  std::vector<PinnedSlice> fetched;
  for (size_t pinned = 0, visited = 0; visited < count; ++visited) {
    for (; pinned < count && pinned < visited + kDepth; ++pinned) {
      const RowRef next = get_row(pinned);
      PinnedSlice& bytes = ring[pinned % kDepth];
      if (!next.column->GetIfCached(next.row, io, bytes)) [[unlikely]] {
        Column::BatchLoader loader(*next.column);
        for (size_t i = pinned; i < count && get_row(i).column == next.column; ++i) {
          if (!loader.Add(get_row(i).row)) break;
        }
        ASSIGN_OR_RETURN(fetched, loader.Finish(io));
        ASSIGN_OR_RETURN(bytes, next.column->Get(next.row, io));
      }
      Prefetch(bytes.bytes().substr(
          0, bytes.bytes().size() <= kEarlyBytes ? kEarlyBytes : kCacheLineBytes));
    }
    if (const std::string_view next = ring[(visited + 1) % kDepth].bytes();
        next.size() > kEarlyBytes && visited + 1 < count)
      Prefetch(next);
    visit(visited, ring[visited % kDepth].bytes());
  }
  return OkStatus();
}

}  // namespace nearwell
