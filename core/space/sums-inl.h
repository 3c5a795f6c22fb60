// Popcount and threshold helpers for sums in 64-bit lanes.
//
// Included once for each SIMD target, as Highway's own headers are.
#if defined(NEARWELL_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWELL_SUMS_INL_H
#undef NEARWELL_SUMS_INL_H
#else
#define NEARWELL_SUMS_INL_H
#endif

#include <hwy/highway.h>

#include <array>

#include "core/space/sum_candidate.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

// Without a 64-bit popcount instruction, counting takes two steps: CountBitsPartial() gives
// per-byte counts, up to 31 of which may be added as words without overflow, and ReduceBitCounts()
// reduces them. Highway 1.0 uses three operations for that reduction, where one suffices.
template <typename Words>
HWY_INLINE Words CountBitsPartial(Words words) {
  namespace hn = hwy::HWY_NAMESPACE;
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_SCALAR
  return hn::PopulationCount(words);
#else
  const hn::DFromV<Words> d;
  const hn::Repartition<uint8_t, decltype(d)> bytes;
  return hn::BitCast(d, hn::PopulationCount(hn::BitCast(bytes, words)));
#endif
}

template <typename Words>
HWY_INLINE Words ReduceBitCounts(Words partial) {
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_SCALAR
  return partial;
#else
  namespace hn = hwy::HWY_NAMESPACE;
  return hn::SumsOf8(hn::BitCast(hn::Repartition<uint8_t, hn::DFromV<Words> >(), partial));
#endif
}

template <typename Words>
HWY_INLINE Words CountBitsOfWords(Words words) {
  return ReduceBitCounts(CountBitsPartial(words));
}

// The lanes of `sums` correspond to consecutive items starting at `first`. Appends to `candidates`
// the items before `end` whose sum is at most `max_sum`. May write one element past the last that
// it appends.
template <typename Sums, size_t kVectors>
HWY_INLINE void AppendSumCandidates(const std::array<Sums, kVectors>& sums, uint32_t max_sum,
                                    size_t first, size_t end, SumCandidate*& candidates) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::DFromV<Sums> d;
  const hn::RebindToSigned<decltype(d)> signed_d;
  constexpr size_t kWidth = hn::MaxLanes(d);
  // The sign bit of a `slack` lane is set if any sum in that lane is at most `max_sum`.
  auto slack = hn::Zero(d);
  for (const Sums sum : sums)
    slack = hn::Or(slack, hn::Sub(sum, hn::Set(d, uint64_t{max_sum} + 1)));
  const auto within = hn::Lt(hn::BitCast(signed_d, slack), hn::Zero(signed_d));
  if (HWY_LIKELY(hn::AllFalse(signed_d, within))) return;

  std::array<uint64_t, kVectors * kWidth> values;
  for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, &values[v * kWidth]);
  for (size_t i = 0; i < values.size() && first + i < end; ++i) {
    *candidates = {static_cast<uint32_t>(first + i), static_cast<uint32_t>(values[i])};
    candidates += values[i] <= max_sum ? 1 : 0;
  }
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
