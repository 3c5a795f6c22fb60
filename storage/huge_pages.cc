#include "storage/huge_pages.h"

#include <linux/mman.h>
#include <sys/mman.h>

#include <algorithm>

namespace nearwell {
namespace {

constexpr size_t kRegionBytes = HugePageTracker::kRegionBytes;
// A collapse makes the rest of the region resident too, which this keeps small.
constexpr size_t kMinDenseBytes = kRegionBytes / 8 * 7;

// Calls visit(region, bytes) for each region that holds some bytes of `allocation`.
template <typename Visitor>
void ForEachRegion(std::string_view allocation, Visitor visit) {
  while (!allocation.empty()) {
    const size_t offset = reinterpret_cast<uintptr_t>(allocation.data()) % kRegionBytes;
    const size_t bytes = std::min(allocation.size(), kRegionBytes - offset);
    visit(allocation.data() - offset, bytes);
    allocation.remove_prefix(bytes);
  }
}

}  // namespace

HugePageTracker::Regions HugePageTracker::Add(std::string_view allocation) {
  Regions dense_regions;
  ForEachRegion(allocation, [&](const char* region, size_t bytes) {
    size_t& total = cached_bytes_[region];
    if (total < kMinDenseBytes && total + bytes >= kMinDenseBytes) dense_regions.push_back(region);
    total += bytes;
  });
  return dense_regions;
}

void HugePageTracker::Remove(std::string_view allocation) {
  ForEachRegion(allocation, [&](const char* region, size_t bytes) {
    const auto entry = cached_bytes_.find(region);
    entry->second -= bytes;
    if (entry->second == 0) cached_bytes_.erase(entry);
  });
}

void CollapseToHugePage(const char* region) {
  madvise(const_cast<char*>(region), kRegionBytes, MADV_COLLAPSE);
}

}  // namespace nearwell
