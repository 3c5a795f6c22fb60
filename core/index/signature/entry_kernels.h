// The stored entries of a PartitionIndex, and the SIMD filter over their signatures.
#pragma once

#include <array>
#include <span>

#include "core/index/signature/partition_keys.h"

namespace nearwell {

// Each array fills a cache line.
struct EntryGroup {
  static constexpr size_t kSize = 16;

  std::array<uint32_t, kSize> signatures;
  std::array<uint32_t, kSize> slots;
};

// Writes to `slots` those of the entries in [begin, end) of `groups` whose signatures `probe`
// accepts, and returns their count. The range must not be empty, and `slots` must have room for it.
size_t FilterEntries(const EntryGroup* groups, size_t begin, size_t end,
                     const PartitionProbe& probe, uint32_t* slots);

}  // namespace nearwell
