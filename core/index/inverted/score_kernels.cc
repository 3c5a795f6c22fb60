#include "core/index/inverted/score_kernels.h"

#include <absl/container/fixed_array.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/index/inverted/score_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kMaxColumnOverrun>;
constexpr size_t kWidth = hn::MaxLanes(Floats());

// Adds kColumns columns per pass, because each is a separate memory stream for the CPU to prefetch.
template <size_t kColumns>
void AddColumnGroups(std::span<const WeightedColumn> columns, size_t first, size_t count,
                     float* HWY_RESTRICT sums) {
  const Floats d;
  const hn::RebindToSigned<Floats> ints;
  const hn::Rebind<uint8_t, Floats> bytes;
  for (; columns.size() >= kColumns; columns = columns.subspan(kColumns)) {
    std::array<WeightedColumn, kColumns> batch;
    std::copy_n(columns.begin(), kColumns, batch.begin());
    for (size_t i = 0; i < count; i += kWidth) {
      auto sum = hn::LoadU(d, sums + i);
      for (const WeightedColumn& column : batch) {
        sum = hn::MulAdd(
            hn::ConvertTo(d, hn::PromoteTo(ints, hn::LoadU(bytes, column.bytes + first + i))),
            hn::Set(d, column.weight), sum);
      }
      hn::StoreU(sum, d, sums + i);
    }
  }
  if constexpr (kColumns > 1) AddColumnGroups<kColumns / 2>(columns, first, count, sums);
}

void AddColumns(std::span<const WeightedColumn> columns, size_t first, std::span<float> sums) {
  AddColumnGroups<8>(columns, first, sums.size(), sums.data());
}

ScoreCounts CollectScores(std::span<float> sums, uint32_t first_slot, const float* multipliers,
                          float min_score, Posting* documents) {
  // One word holds the comparisons of a group, so the group takes one unpredictable branch.
  constexpr uint32_t kGroupSize = 64;
  const Floats d;
  const hn::RebindToSigned<Floats> ints;
  auto positive_counts = hn::Zero(ints);
  uint32_t count = 0;
  uint32_t first = 0;
  for (; first + kGroupSize <= sums.size(); first += kGroupSize) {
    std::array<float, kGroupSize> scores;
    uint64_t lanes = 0;
    HWY_UNROLL(8)
    for (size_t i = 0; i < kGroupSize; i += kWidth) {
      auto score = hn::LoadU(d, &sums[first + i]);
      if (multipliers != nullptr) score = hn::Mul(score, hn::LoadU(d, multipliers + first + i));
      hn::StoreU(hn::Zero(d), d, &sums[first + i]);
      hn::StoreU(score, d, &scores[i]);
      positive_counts = hn::Sub(positive_counts,
                                hn::BitCast(ints, hn::VecFromMask(d, hn::Gt(score, hn::Zero(d)))));
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Ge(score, hn::Set(d, min_score)), reinterpret_cast<uint8_t*>(&bits));
      lanes |= bits << i;
    }
    for (; lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = std::countr_zero(lanes);
      documents[count++] = {first_slot + first + lane, scores[lane]};
    }
  }
  auto positive_count = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(ints, positive_counts)));
  for (; first < sums.size(); ++first) {
    const float score =
        std::exchange(sums[first], 0.0F) * (multipliers != nullptr ? multipliers[first] : 1);
    positive_count += score > 0 ? 1 : 0;
    documents[count] = {first_slot + first, score};
    count += score >= min_score ? 1 : 0;
  }
  return {count, positive_count};
}

// Bisects the range of the weights' bit patterns, whose order is that of the weights. Counting is
// vectorized and has no branch, so all passes together are faster than one partition.
float FindKthLargestWeight(std::span<const Posting> documents, size_t k) {
  absl::FixedArray<int32_t, 1024> keys(documents.size());
  int32_t low = INT32_MAX;
  int32_t high = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = std::bit_cast<int32_t>(documents[i].weight);
    low = std::min(low, keys[i]);
    high = std::max(high, keys[i]);
  }
  while (low < high) {
    const int32_t middle = high - (high - low) / 2;
    uint32_t count = 0;
    HWY_UNROLL(4)
    for (const int32_t key : keys) count += key >= middle ? 1 : 0;
    if (count == k) {
      // The differences of smaller keys wrap around.
      uint32_t min_excess = UINT32_MAX;
      for (const int32_t key : keys)
        min_excess = std::min(min_excess, static_cast<uint32_t>(key - middle));
      return std::bit_cast<float>(middle + min_excess);
    }
    low = count > k ? middle : low;
    high = count > k ? high : middle - 1;
  }
  return std::bit_cast<float>(low);
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(AddColumns);
void AddColumns(std::span<const WeightedColumn> columns, size_t first, std::span<float> sums) {
  HWY_DYNAMIC_DISPATCH(AddColumns)(columns, first, sums);
}

HWY_EXPORT(CollectScores);
ScoreCounts CollectScores(std::span<float> sums, uint32_t first_slot, const float* multipliers,
                          float min_score, Posting* documents) {
  return HWY_DYNAMIC_DISPATCH(CollectScores)(sums, first_slot, multipliers, min_score, documents);
}

HWY_EXPORT(FindKthLargestWeight);
float FindKthLargestWeight(std::span<const Posting> documents, size_t k) {
  return HWY_DYNAMIC_DISPATCH(FindKthLargestWeight)(documents, k);
}

}  // namespace nearwell
#endif
