#include "core/space/vector/code_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/code_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/space/vector/byte_dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

float FindMaxAbs(std::span<const float> values) {
  return ReduceMaxAbs(ValueLoader{values.data()}, values.size());
}

CodeSummary Quantize8(std::span<const float> values, float step, int8_t* code) {
  int32_t sum = 0;
  return Encode(ValueLoader{values.data()}, values.size(), step, code, sum);
}

CodeSummary Quantize16(std::span<const float> values, float step, int16_t* code) {
  int32_t sum = 0;
  return Encode(ValueLoader{values.data()}, values.size(), step, code, sum);
}

// Returns the dot product over as many whole vectors as fit in `a`, and advances `a` and `b` past
// them.
template <typename Shorts>
HWY_INLINE uint32_t ConsumeDot(Shorts d, std::span<const int16_t>& a, const uint8_t*& b) {
  const hn::RepartitionToWide<Shorts> wide;
  auto sums = hn::Zero(wide);
  auto other_sums = hn::Zero(wide);
  for (; a.size() >= hn::Lanes(d); a = a.subspan(hn::Lanes(d)), b += hn::Lanes(d)) {
    const auto item = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, Shorts>(), b));
    sums = hn::ReorderWidenMulAccumulate(wide, hn::LoadU(d, a.data()), item, sums, other_sums);
  }
  return hn::GetLane(hn::SumOfLanes(wide, hn::Add(sums, other_sums)));
}

uint32_t MixedDot(std::span<const int16_t> a, const uint8_t* b) {
#if HWY_TARGET == HWY_SCALAR
  return std::inner_product(a.begin(), a.end(), b, uint32_t{0});
#else
  // The length is a multiple of kLanes, which is half of the widest vector.
  const uint32_t prefix_dot = ConsumeDot(hn::CappedTag<int16_t, 2 * kLanes>(), a, b);
  return a.empty() ? prefix_dot : prefix_dot + ConsumeDot(hn::CappedTag<int16_t, kLanes>(), a, b);
#endif
}

template <size_t kCount>
HWY_INLINE void ComputeDotGroup(std::span<const int8_t> query, const uint8_t* const* codes,
                                int32_t* dots) {
  const auto load = [](const void* bytes)
                        HWY_ATTR { return hn::LoadU(Ints(), static_cast<const int32_t*>(bytes)); };
  std::array<IntVector, kCount> sums;
  sums.fill(hn::Zero(Ints()));
  for (size_t offset = 0; offset < query.size(); offset += kWidth * sizeof(int32_t)) {
    const IntVector factors = load(&query[offset]);
    for (size_t i = 0; i < kCount; ++i)
      sums[i] = AccumulateWideDots(load(codes[i] + offset), factors, sums[i]);
  }
  for (size_t i = 0; i < kCount; ++i) dots[i] = hn::GetLane(hn::SumOfLanes(Ints(), sums[i]));
}

void ComputeDots(std::span<const int8_t> query, std::span<const uint8_t* const> codes,
                 int32_t* dots) {
  constexpr size_t kGroupSize = 4;
  size_t i = 0;
  for (; i + kGroupSize <= codes.size(); i += kGroupSize)
    ComputeDotGroup<kGroupSize>(query, &codes[i], dots + i);
  for (; i < codes.size(); ++i) ComputeDotGroup<1>(query, &codes[i], dots + i);
}

float ComputeWeightedQueryNorm(const int8_t* code, float step, std::span<const float> weights) {
  const Floats d;
  FloatVector sums = hn::Zero(d);
  for (size_t i = 0; i < weights.size(); i += kWidth) {
    const FloatVector values =
        hn::ConvertTo(d, hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<int8_t, Ints>(), code + i)));
    const FloatVector divisors = hn::Max(hn::LoadU(d, &weights[i]), hn::Set(d, 1));
    sums = hn::MulAdd(values, hn::Div(values, divisors), sums);
  }
  return hn::GetLane(hn::SumOfLanes(d, sums)) * step * step;
}

double CenterAndScale(std::span<const double> image, const double* origin, double scale,
                      float* out) {
  double squared_norm = 0;
#pragma omp simd reduction(+ : squared_norm)
  for (size_t i = 0; i < image.size(); ++i) {
    const double value = (image[i] - origin[i]) * scale;
    squared_norm += value * value;
    out[i] = static_cast<float>(value);
  }
  return squared_norm;
}

// Calls visit(i, value, odd_code) for each vector of `values` / `step`. `odd_code` is the nearest
// odd integer of magnitude up to `max_code`, or 0 in the padding beyond `width`.
template <typename Visitor>
HWY_INLINE void ForEachOddCode(std::span<const float> values, size_t width, float step,
                               float max_code, Visitor visit) {
  const Floats d;
  const FloatVector inverse_step = hn::Set(d, 1 / step);
  const FloatVector half = hn::Set(d, 0.5F);
  for (size_t i = 0; i < width; i += kWidth) {
    const FloatVector value = hn::Mul(hn::LoadU(d, &values[i]), inverse_step);
    const FloatVector clipped = hn::Clamp(value, hn::Set(d, -max_code), hn::Set(d, max_code));
    const FloatVector code = hn::Add(hn::Floor(hn::Mul(clipped, half)), half);
    visit(i, value, hn::IfThenElseZero(hn::FirstN(d, width - i), hn::Add(code, code)));
  }
}

HWY_INLINE float SumLanes(FloatVector sums) { return hn::GetLane(hn::SumOfLanes(Floats(), sums)); }

CodeSummary QuantizeToLevels(std::span<const float> values, size_t width, int bits,
                             uint8_t* levels) {
  const Floats d;
  const auto max_code = static_cast<float>((1 << bits) - 1);
  // The trial steps go from no clipping to beyond the optimum for a normal distribution. Each is
  // scored by the length of the projection of `values` onto its code.
  const float max_step = std::max(FindMaxAbs(values) / max_code, kMinStep);
  float best_score = -1;
  float best_step = 0;
  float fitted_step = 0;
  for (const float factor : {1.0F, 0.8F, 0.62F, 0.46F}) {
    FloatVector dots = hn::Zero(d);
    FloatVector squares = hn::Zero(d);
    ForEachOddCode(values, width, max_step * factor, max_code,
                   [&](size_t /*i*/, FloatVector value, FloatVector code) HWY_ATTR {
                     dots = hn::MulAdd(value, code, dots);
                     squares = hn::MulAdd(code, code, squares);
                   });
    const float dot = SumLanes(dots) * factor;
    if (const float score = dot * dot / SumLanes(squares); score > best_score) {
      best_score = score;
      best_step = max_step * factor;
      fitted_step = max_step * dot / SumLanes(squares);
    }
  }
  // A step below the least-squares one, whatever the rounding, keeps <p, r - p> from being
  // negative.
  const auto step = std::bit_cast<float>(
      std::bit_cast<uint32_t>(std::max(0.998F * fitted_step, kMinStep)) & CodeScale::kHighHalf);

  const hn::Rebind<uint8_t, Floats> bytes;
  const FloatVector ratio = hn::Set(d, step / best_step);
  IntVector squares = hn::Zero(Ints());
  FloatVector squared_errors = hn::Zero(d);
  ForEachOddCode(values, width, best_step, max_code,
                 [&](size_t i, FloatVector value, FloatVector code) HWY_ATTR {
                   const FloatVector residual = hn::NegMulAdd(code, ratio, value);
                   squared_errors = hn::MulAdd(residual, residual, squared_errors);
                   const IntVector integer = hn::ConvertTo(Ints(), code);
                   squares = hn::Add(squares, hn::Mul(integer, integer));
                   const IntVector level =
                       hn::ShiftRight<1>(hn::Add(integer, hn::Set(Ints(), (1 << bits) - 1)));
                   hn::StoreU(hn::DemoteTo(bytes, level), bytes, levels + i);
                 });
  const int32_t sum_of_squares = hn::GetLane(hn::SumOfLanes(Ints(), squares));
  return {step,
          best_step * BoundCodeError(SumLanes(squared_errors),
                                     Square(step / best_step) * static_cast<float>(sum_of_squares)),
          sum_of_squares};
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(FindMaxAbs);
float FindMaxAbs(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(FindMaxAbs)(values); }

HWY_EXPORT(Quantize8);
CodeSummary Quantize(std::span<const float> values, float step, int8_t* code) {
  return HWY_DYNAMIC_DISPATCH(Quantize8)(values, step, code);
}

HWY_EXPORT(Quantize16);
CodeSummary Quantize(std::span<const float> values, float step, int16_t* code) {
  return HWY_DYNAMIC_DISPATCH(Quantize16)(values, step, code);
}

HWY_EXPORT(MixedDot);
uint32_t Dot(std::span<const int16_t> query, const uint8_t* code) {
  return HWY_DYNAMIC_DISPATCH(MixedDot)(query, code);
}

HWY_EXPORT(ComputeDots);
void ComputeDots(std::span<const int8_t> query, std::span<const uint8_t* const> codes,
                 int32_t* dots) {
  HWY_DYNAMIC_DISPATCH(ComputeDots)(query, codes, dots);
}

HWY_EXPORT(ComputeWeightedQueryNorm);
float ComputeWeightedQueryNorm(const int8_t* code, float step, std::span<const float> weights) {
  return HWY_DYNAMIC_DISPATCH(ComputeWeightedQueryNorm)(code, step, weights);
}

HWY_EXPORT(CenterAndScale);
double CenterAndScale(std::span<const double> image, const double* origin, double scale,
                      float* out) {
  return HWY_DYNAMIC_DISPATCH(CenterAndScale)(image, origin, scale, out);
}

HWY_EXPORT(QuantizeToLevels);
CodeSummary QuantizeToLevels(std::span<const float> values, size_t width, int bits,
                             uint8_t* levels) {
  return HWY_DYNAMIC_DISPATCH(QuantizeToLevels)(values, width, bits, levels);
}

}  // namespace nearwell
#endif
