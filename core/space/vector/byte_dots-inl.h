// Scalar quantization, and dot products of unsigned item codes with signed query codes, which
// Highway 1.0 lacks.
//
// A dot product is accumulated in chunks of words. Each chunk starts from an initial sum that
// cancels the items' offset, calls AccumulateDots() for every quad, and ends with FinishChunk().
//
// Included once for each SIMD target, as Highway's own headers are.
#if defined(NEARWELL_BYTE_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWELL_BYTE_DOTS_INL_H
#undef NEARWELL_BYTE_DOTS_INL_H
#else
#define NEARWELL_BYTE_DOTS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

#include "core/space/vector/filter_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kLanes>;
using Ints = hn::RebindToSigned<Floats>;
using FloatVector = hn::Vec<Floats>;
using IntVector = hn::Vec<Ints>;
constexpr size_t kWidth = hn::MaxLanes(Floats());

// Returns the maximum absolute value of `count` values. load(i) returns the vector at index i.
template <typename Load>
HWY_INLINE float ReduceMaxAbs(Load load, size_t count) {
  FloatVector max_abs = hn::Zero(Floats());
  for (size_t i = 0; i < count; i += kWidth) max_abs = hn::Max(max_abs, hn::Abs(load(i)));
  return hn::GetLane(hn::MaxOfLanes(Floats(), max_abs));
}

// Encode() reads its input through a `Source`, which loads the vector at index i.
struct ValueLoader {
  const float* values;
  HWY_INLINE FloatVector operator()(size_t i) const { return hn::LoadU(Floats(), values + i); }
};

struct ResidualLoader {
  const float* values;
  const float* origin;
  HWY_INLINE FloatVector operator()(size_t i) const {
    return hn::Sub(hn::LoadU(Floats(), values + i), hn::LoadU(Floats(), origin + i));
  }
};

// Returns an upper bound on a code's error. The margins cover the rounding of `squared_error`, and
// that of the scaled values, which grows with the code.
HWY_INLINE float BoundCodeError(float squared_error, float squared_norm) {
  return 1.01F * std::sqrt(squared_error) + 1e-6F * std::sqrt(squared_norm);
}

template <typename Source, typename Code>
HWY_INLINE CodeSummary Encode(Source source, size_t count, float step, Code* code, int32_t& sum) {
  const Floats d;
  const hn::Rebind<Code, Floats> narrow;
  const FloatVector inverse_step = hn::Set(d, 1 / step);
  IntVector sums = hn::Zero(Ints());
  IntVector squares = hn::Zero(Ints());
  FloatVector squared_errors = hn::Zero(d);
  for (size_t i = 0; i < count; i += kWidth) {
    const FloatVector steps = hn::Mul(source(i), inverse_step);
    const IntVector rounded = hn::NearestInt(steps);
    const FloatVector residual = hn::Sub(steps, hn::ConvertTo(d, rounded));
    hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, code + i);
    sums = hn::Add(sums, rounded);
    squares = hn::Add(squares, hn::Mul(rounded, rounded));
    squared_errors = hn::MulAdd(residual, residual, squared_errors);
  }
  sum = hn::GetLane(hn::SumOfLanes(Ints(), sums));
  const int32_t sum_of_squares = hn::GetLane(hn::SumOfLanes(Ints(), squares));
  const float error = BoundCodeError(hn::GetLane(hn::SumOfLanes(d, squared_errors)),
                                     static_cast<float>(sum_of_squares));
  return {step, step * error, sum_of_squares};
}

#if HWY_TARGET == HWY_AVX2

// Sums those of `values` whose products go to the same half of a lane: the first two of each quad,
// and the last two.
HWY_INLINE FloatVector SumLaneHalves(FloatVector values) {
  values = hn::Add(values, hn::SwapAdjacentBlocks(values));
  return hn::Add(values, hn::Shuffle2301(values));
}

// Multiplication is the bottleneck, and widening a sum also takes one, so each half of a lane
// accumulates eight products in 16 bits. Intermediate sums may wrap around. The result is correct
// because the query is quantized so that eight of its magnitudes sum to at most 258, and 258 * 127
// < 2^15.
//
// Narrower codes need a chunk only for every kLevelChunkValues values.
constexpr size_t kLevelChunkValues = 256;
template <int kBits>
constexpr size_t kChunkWords = kBits == 8 ? 4 : kLevelChunkValues * kBits / 32;

// Returns the step that keeps a chunk's sums within 16 bits, for items with levels up to
// `max_level`. Each half of a lane sums half of the values, so those of either sign may total
// 32,767 / max_level.
template <typename Load>
HWY_INLINE float ComputeLevelQueryStep(Load load, size_t count, int max_level) {
  const Floats d;
  FloatVector max_abs = hn::Zero(d);
  FloatVector max_sum = hn::Zero(d);
  for (size_t first = 0; first < count; first += kLevelChunkValues) {
    FloatVector sums = hn::Zero(d);
    FloatVector magnitudes = hn::Zero(d);
    for (size_t i = first; i < std::min(count, first + kLevelChunkValues); i += kWidth) {
      const FloatVector values = load(i);
      max_abs = hn::Max(max_abs, hn::Abs(values));
      sums = hn::Add(sums, values);
      magnitudes = hn::Add(magnitudes, hn::Abs(values));
    }
    // The magnitudes plus the absolute sum are twice the total of the prevailing sign.
    max_sum = hn::Max(max_sum, hn::Add(SumLaneHalves(magnitudes), hn::Abs(SumLaneHalves(sums))));
  }
  // Rounding adds up to a half to each of the values.
  const float max_total = 32'000.0F / static_cast<float>(max_level) - kLevelChunkValues / 4.0F;
  return hn::GetLane(hn::MaxOfLanes(d, hn::Max(hn::Mul(max_abs, hn::Set(d, 1 / kMaxCode)),
                                               hn::Mul(max_sum, hn::Set(d, 0.5F / max_total)))));
}

// Returns the quantization step that keeps the query's code within the limits for 8-bit items.
template <typename Load>
HWY_INLINE float ComputeQueryStep(Load load, size_t count) {
  const Floats d;
  // A pair of products must not saturate: 2 * 255 * 64 < 2^15. Rounding adds up to 4 to a sum.
  constexpr float kMaxValue = 64;
  constexpr float kMaxSum = 253;
  FloatVector max_abs = hn::Zero(d);
  FloatVector max_sum = hn::Zero(d);
  for (size_t i = 0; i < count; i += kLanes) {
    const FloatVector first = hn::Abs(load(i));
    const FloatVector second = hn::Abs(load(i + kWidth));
    max_abs = hn::Max(max_abs, hn::Max(first, second));
    max_sum = hn::Max(max_sum, SumLaneHalves(hn::Add(first, second)));
  }
  return hn::GetLane(hn::MaxOfLanes(d, hn::Max(hn::Mul(max_abs, hn::Set(d, 1 / kMaxValue)),
                                               hn::Mul(max_sum, hn::Set(d, 1 / kMaxSum)))));
}

// Writes the initial sum of each chunk. `sum` is the sum of the values of `code`.
HWY_INLINE void WriteInitialSums(const int8_t* code, size_t count, int32_t /*sum*/,
                                 int32_t* initial_sums) {
  for (size_t i = 0; i < count; i += kLanes) {
    __m128i sums = _mm_maddubs_epi16(_mm_set1_epi8(static_cast<char>(CoarseBlock::kOffset)),
                                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(code + i)));
    sums = _mm_add_epi16(sums, _mm_shuffle_epi32(sums, _MM_SHUFFLE(1, 0, 3, 2)));
    sums = _mm_add_epi16(sums, _mm_shuffle_epi32(sums, _MM_SHUFFLE(2, 3, 0, 1)));
    *initial_sums++ = _mm_cvtsi128_si32(_mm_sub_epi16(_mm_setzero_si128(), sums));
  }
}

HWY_INLINE IntVector AccumulateDots(IntVector items, IntVector query, IntVector sums) {
  sums.raw = _mm256_add_epi16(sums.raw, _mm256_maddubs_epi16(items.raw, query.raw));
  // Without this barrier, the compiler defers all of a chunk's additions and runs out of registers.
  asm("" : "+x"(sums.raw));
  return sums;
}

HWY_INLINE IntVector FinishChunk(IntVector sums) {
  return {_mm256_madd_epi16(sums.raw, _mm256_set1_epi16(1))};
}

// Accumulates in 32 bits, outside any chunk. No magnitude in `query` may exceed kMaxShortCode.
HWY_INLINE IntVector AccumulateWideDots(IntVector items, IntVector query, IntVector sums) {
  return hn::Add(sums, FinishChunk({_mm256_maddubs_epi16(items.raw, query.raw)}));
}

#else

// 0 means that a single chunk covers all words.
template <int kBits>
constexpr size_t kChunkWords = 0;

#if HWY_TARGET == HWY_AVX3_DL
constexpr float kMaxQueryCode = kMaxCode;
HWY_INLINE IntVector AccumulateDots(IntVector items, IntVector query, IntVector sums) {
  // The intrinsic does not compile under this target's attributes.
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(items.raw), "v"(query.raw));
  return sums;
}
#elif HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_SSE4
// Pairs of products are summed in 16 bits, which 2 * 255 * 64 just fits.
constexpr float kMaxQueryCode = 64;
HWY_INLINE IntVector AccumulateDots(IntVector items, IntVector query, IntVector sums) {
#if HWY_TARGET == HWY_AVX3
  const auto dots =
      _mm512_madd_epi16(_mm512_maddubs_epi16(items.raw, query.raw), _mm512_set1_epi16(1));
#else
  const auto dots = _mm_madd_epi16(_mm_maddubs_epi16(items.raw, query.raw), _mm_set1_epi16(1));
#endif
  return hn::Add(sums, IntVector{dots});
}
#else
constexpr float kMaxQueryCode = kMaxCode;
template <int kByte = 0>
HWY_INLINE IntVector AccumulateDots(IntVector items, IntVector query, IntVector sums) {
  const IntVector item = hn::And(hn::ShiftRight<8 * kByte>(items), hn::Set(Ints(), 0xFF));
  const IntVector factor = hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kByte>(query));
  sums = hn::Add(sums, hn::Mul(item, factor));
  if constexpr (kByte < 3) return AccumulateDots<kByte + 1>(items, query, sums);
  return sums;
}
#endif

template <typename Load>
HWY_INLINE float ComputeQueryStep(Load load, size_t count) {
  return ReduceMaxAbs(load, count) * (1 / kMaxQueryCode);
}

template <typename Load>
HWY_INLINE float ComputeLevelQueryStep(Load load, size_t count, int /*max_level*/) {
  return ReduceMaxAbs(load, count) * (1 / kMaxCode);
}

HWY_INLINE void WriteInitialSums(const int8_t* /*code*/, size_t /*count*/, int32_t sum,
                                 int32_t* initial_sums) {
  initial_sums[0] = -CoarseBlock::kOffset * sum;
}

HWY_INLINE IntVector FinishChunk(IntVector sums) { return sums; }

HWY_INLINE IntVector AccumulateWideDots(IntVector items, IntVector query, IntVector sums) {
  return AccumulateDots(items, query, sums);
}

#endif

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
