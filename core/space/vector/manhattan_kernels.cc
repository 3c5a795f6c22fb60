#include "core/space/vector/manhattan_kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.h"
#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/manhattan_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/space/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

ManhattanCode EncodeManhattan(std::span<const float> vector, const float* low, double step,
                              uint8_t* HWY_RESTRICT code) {
  const double inverse_step = 1 / step;
  double box_distance = 0;
  double error = 0;
#pragma omp simd reduction(+ : box_distance, error)
  for (size_t i = 0; i < vector.size(); ++i) {
    const double steps = (double{vector[i]} - low[i]) * inverse_step;
    const double clamped_below = steps > 0 ? steps : 0;
    const double clamped = clamped_below < 255 ? clamped_below : 255;
    const auto rounded =
        static_cast<int32_t>(clamped + 0.5);  // NOLINT(bugprone-incorrect-roundings)
    box_distance += std::abs(steps - clamped);
    error += std::abs(clamped - rounded);
    code[i] = static_cast<uint8_t>(rounded);
  }
  // The margin covers the rounding here and in the distance that is finally reported.
  return {box_distance * step,
          (error + 1e-10 * (box_distance + 255 * static_cast<double>(vector.size()))) * step};
}

constexpr size_t kGroup = kManhattanGroup;
using Sums = hn::CappedTag<uint64_t, kGroup>;

// Returns the sum of absolute differences of each lane's eight bytes.
HWY_INLINE hn::Vec<Sums> SumAbsDifferences(hn::Vec<Sums> a, hn::Vec<Sums> b) {
#if HWY_TARGET == HWY_SCALAR
  uint64_t sum = 0;
  for (int bit = 0; bit < 64; bit += 8) {
    sum += std::abs(static_cast<uint8_t>(a.raw >> bit) - static_cast<uint8_t>(b.raw >> bit));
  }
  return hn::Set(Sums(), sum);
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_sad_epu8(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL
  return {_mm512_sad_epu8(a.raw, b.raw)};
#else
  const hn::Repartition<uint8_t, Sums> bytes;
  const auto x = hn::BitCast(bytes, a);
  const auto y = hn::BitCast(bytes, b);
  return hn::SumsOf8(hn::Sub(hn::Max(x, y), hn::Min(x, y)));
#endif
}

size_t FilterManhattan(std::span<const uint8_t> query, const uint8_t* codes, size_t group_count,
                       uint32_t max_sum, SumCandidate* candidates) {
  const Sums d;
  constexpr size_t kWidth = hn::MaxLanes(d);
  const auto* words = reinterpret_cast<const uint64_t*>(codes);
  SumCandidate* end = candidates;
  for (size_t group = 0; group < group_count; ++group, words += query.size()) {
    std::array<hn::Vec<Sums>, kGroup / kWidth> sums;
    sums.fill(hn::Zero(d));
    for (size_t i = 0; i < query.size(); i += kGroup) {
      const auto query_bytes =
          hn::Set(d, LoadUnaligned<uint64_t>(reinterpret_cast<const char*>(&query[i])));
      for (size_t v = 0; v < sums.size(); ++v) {
        sums[v] =
            hn::Add(sums[v], SumAbsDifferences(query_bytes, hn::Load(d, words + i + v * kWidth)));
      }
    }
    AppendSumCandidates(sums, max_sum, group * kGroup, SIZE_MAX, end);
  }
  return end - candidates;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(EncodeManhattan);
ManhattanCode EncodeManhattan(std::span<const float> vector, const float* low, double step,
                              uint8_t* code) {
  return HWY_DYNAMIC_DISPATCH(EncodeManhattan)(vector, low, step, code);
}

HWY_EXPORT(FilterManhattan);
size_t FilterManhattan(std::span<const uint8_t> query, const uint8_t* codes, size_t group_count,
                       uint32_t max_sum, SumCandidate* candidates) {
  return HWY_DYNAMIC_DISPATCH(FilterManhattan)(query, codes, group_count, max_sum, candidates);
}

}  // namespace nearwell
#endif
