#pragma once

#include <algorithm>
#include <cstddef>

#include "base/limits.h"

namespace nearwell {

// Divides --memory, which is `total_bytes`, among its consumers. Every limit on memory is here.
struct MemoryBudget {
  // A call that holds at most this much is not counted against call_bytes(), and never waits.
  static constexpr size_t kSmallCallBytes = size_t{128} << 10;

  size_t total_bytes;

  // These four add up to `total_bytes`.
  size_t store_bytes() const { return std::min(total_bytes / 8, size_t{256} << 20); }
  size_t cursor_bytes() const { return total_bytes / 16; }
  size_t search_scratch_bytes() const { return total_bytes / 16; }
  size_t page_cache_bytes() const {
    return total_bytes - store_bytes() - cursor_bytes() - search_scratch_bytes();
  }

  // These limit the reservations that shrink the page cache.
  size_t filter_bytes() const { return total_bytes / 16; }
  size_t build_bytes() const { return total_bytes / 2; }
  size_t small_build_bytes() const { return total_bytes / 16; }
  size_t task_bytes() const { return total_bytes / 2; }
  // Sealing starts when all tails together reach the first size, and writers stall at the second.
  size_t tail_seal_bytes() const { return total_bytes / 6; }
  size_t tail_stall_bytes() const { return total_bytes / 3; }

  // Requests and replies take this on top of `total_bytes`. It admits a request of the maximum
  // size.
  size_t call_bytes() const { return std::max(total_bytes / 4, limits::kRequestBytes); }

  // Returns the limit on Segment::item_bytes. A build needs about twice this much memory.
  size_t max_segment_bytes() const { return build_bytes() / 2; }
  // Returns the memory available to a collection's sketches while no build is running.
  size_t sketch_bytes() const { return total_bytes / 2; }
};

}  // namespace nearwell
