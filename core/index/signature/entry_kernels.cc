#include "core/index/signature/entry_kernels.h"

#include <algorithm>
#include <bit>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/index/signature/entry_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Signatures = hn::CappedTag<uint32_t, EntryGroup::kSize>;

// Clears the lowest `count` set bits of each lane, for a `count` of at most 2, with no branch.
HWY_INLINE hn::Vec<Signatures> ClearLowestBits(hn::Vec<Signatures> bits, int count) {
  bits = hn::And(bits, hn::Sub(bits, hn::Set(Signatures(), count > 0 ? 1 : 0)));
  return hn::And(bits, hn::Sub(bits, hn::Set(Signatures(), count > 1 ? 1 : 0)));
}

HWY_INLINE uint64_t MaskAccepted(const EntryGroup& group, const PartitionProbe& probe) {
  const Signatures d;
  const auto query = hn::Set(d, probe.key.signature);
  uint64_t accepted = 0;
  for (size_t i = 0; i < EntryGroup::kSize; i += hn::Lanes(d)) {
    const auto item = hn::Load(d, &group.signatures[i]);
    const auto excess = hn::Or(ClearLowestBits(hn::AndNot(item, query), probe.max_missing_bits),
                               ClearLowestBits(hn::AndNot(query, item), probe.max_extra_bits));
    std::array<uint8_t, 8> bits{};
    hn::StoreMaskBits(d, hn::Eq(excess, hn::Zero(d)), bits.data());
    for (size_t byte = 0; 8 * byte < hn::Lanes(d); ++byte)
      accepted |= uint64_t{bits[byte]} << (i + 8 * byte);
  }
  return accepted;
}

size_t FilterEntries(const EntryGroup* groups, size_t begin, size_t end, PartitionProbe probe,
                     uint32_t* slots) {
  constexpr size_t kSize = EntryGroup::kSize;
  constexpr size_t kPrefetchEntries = 128;
  // The indexes come first, so that the cache misses of their slots overlap.
  size_t count = 0;
  for (size_t first = begin / kSize * kSize; first < end; first += 64) {
    const size_t entry_count = std::min<size_t>(64, end - first);
    uint64_t accepted = 0;
    for (size_t i = 0; i < entry_count; i += kSize) {
      __builtin_prefetch(&groups[std::min(first + i + kPrefetchEntries, end - 1) / kSize]);
      accepted |= MaskAccepted(groups[(first + i) / kSize], probe) << i;
    }
    accepted &= UINT64_MAX >> (64 - entry_count) & UINT64_MAX << (std::max(begin, first) - first);
    for (; accepted != 0; accepted &= accepted - 1) {
      const size_t index = first + std::countr_zero(accepted);
      __builtin_prefetch(&groups[index / kSize].slots);
      slots[count++] = static_cast<uint32_t>(index);
    }
  }
  for (uint32_t& slot : std::span(slots, count)) slot = groups[slot / kSize].slots[slot % kSize];
  return count;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(FilterEntries);
size_t FilterEntries(const EntryGroup* groups, size_t begin, size_t end,
                     const PartitionProbe& probe, uint32_t* slots) {
  return HWY_DYNAMIC_DISPATCH(FilterEntries)(groups, begin, end, probe, slots);
}

}  // namespace nearwell
#endif
