// Moves densely cached memory to huge pages. Searches read cached rows in random order, and with
// 4 KiB pages most of those reads would also miss the TLB.
//
// Memory is collapsed once, when it fills. MADV_HUGEPAGE would instead let the kernel refill freed
// memory in the background, beyond the memory budget.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string_view>

namespace nearwell {

// Counts the cached bytes in each region of the size of a huge page. Not thread-safe.
class HugePageTracker {
 public:
  static constexpr size_t kRegionBytes = size_t{2} << 20;

  using Regions = absl::InlinedVector<const char*, 2>;

  // Counts `allocation`, and returns the start of each region that it makes dense.
  Regions Add(std::string_view allocation);
  void Remove(std::string_view allocation);

 private:
  absl::flat_hash_map<const char*, size_t> cached_bytes_;  // Keyed by the start of a region.
};

// Copies `region` to one huge page at the same address. It does nothing if the kernel has none.
void CollapseToHugePage(const char* region);

}  // namespace nearwell
