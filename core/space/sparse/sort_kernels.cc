#include "core/space/sparse/sort_kernels.h"

#include <array>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/sparse/sort_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void RankSortKernel(std::span<uint64_t> values) {
  const hn::CappedTag<int64_t, 8> d;
  constexpr size_t kStride = 2 * hn::MaxLanes(d);
  static_assert(kMaxRankSortSize % kStride == 0);
  // Signed comparisons are the faster ones, and flipping the top bit keeps the order.
  constexpr uint64_t kTopBit = uint64_t{1} << 63;
  std::array<int64_t, kMaxRankSortSize> keys{};
  for (size_t i = 0; i < values.size(); ++i) keys[i] = static_cast<int64_t>(values[i] ^ kTopBit);

  std::array<int64_t, kMaxRankSortSize> ranks;
  for (size_t i = 0; i < values.size(); i += kStride) {
    const auto low_keys = hn::LoadU(d, &keys[i]);
    const auto high_keys = hn::LoadU(d, &keys[i + kStride / 2]);
    auto low_ranks = hn::Zero(d);
    auto high_ranks = hn::Zero(d);
    for (size_t j = 0; j < values.size(); ++j) {
      const auto other = hn::Set(d, keys[j]);
      low_ranks = hn::Sub(low_ranks, hn::VecFromMask(d, hn::Lt(other, low_keys)));
      high_ranks = hn::Sub(high_ranks, hn::VecFromMask(d, hn::Lt(other, high_keys)));
    }
    hn::StoreU(low_ranks, d, &ranks[i]);
    hn::StoreU(high_ranks, d, &ranks[i + kStride / 2]);
  }

  std::array<uint8_t, kMaxRankSortSize> tie_counts{};
  for (size_t i = 0; i < values.size(); ++i)
    values[ranks[i] + tie_counts[ranks[i]]++] = static_cast<uint64_t>(keys[i]) ^ kTopBit;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(RankSortKernel);
void RankSort(std::span<uint64_t> values) { HWY_DYNAMIC_DISPATCH(RankSortKernel)(values); }

}  // namespace nearwell
#endif
