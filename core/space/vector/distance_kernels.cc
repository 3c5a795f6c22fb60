#include "core/space/vector/distance_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/distance_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

constexpr size_t kPartialCount = 16;

// The compiler vectorizes across the partial sums, which preserves the order of additions. The
// build disables contraction into fused multiply-adds.
class PartialSums {
 public:
  // Adds kPartialCount terms, starting with term(first).
  template <typename Term>
  HWY_INLINE void Add(size_t first, Term term) {
#pragma omp simd
    for (size_t i = 0; i < kPartialCount; ++i) sums_[i] += term(first + i);
  }

  HWY_INLINE double AddTo(double sum) const {
    for (size_t i = 0; i < kPartialCount / 2; ++i) sum += sums_[i] + sums_[i + kPartialCount / 2];
    return sum;
  }

 private:
  std::array<double, kPartialCount> sums_{};
};

// Sums the terms after the last whole group of kPartialCount.
template <typename Term>
HWY_INLINE double SumRemainder(size_t count, Term term) {
  double sum = 0;
  for (size_t i = count / kPartialCount * kPartialCount; i < count; ++i) sum += term(i);
  return sum;
}

template <typename Term>
HWY_INLINE double Sum(size_t count, Term term) {
  const double remainder = SumRemainder(count, term);
  // Returns early because zeroing the partial sums would dominate the time for a short vector.
  if (count < kPartialCount) return remainder;
  PartialSums sums;
  for (size_t i = 0; i + kPartialCount <= count; i += kPartialCount) sums.Add(i, term);
  return sums.AddTo(remainder);
}

// Equals two calls of Sum(), but reads the operands of the terms once.
template <typename First, typename Second>
HWY_INLINE std::pair<double, double> SumBoth(size_t count, First first, Second second) {
  const std::pair remainders(SumRemainder(count, first), SumRemainder(count, second));
  if (count < kPartialCount) return remainders;
  PartialSums first_sums;
  PartialSums second_sums;
  for (size_t i = 0; i + kPartialCount <= count; i += kPartialCount) {
    first_sums.Add(i, first);
    second_sums.Add(i, second);
  }
  return {first_sums.AddTo(remainders.first), second_sums.AddTo(remainders.second)};
}

double SquaredNorm(std::span<const float> a) {
  return Sum(a.size(), [&](size_t i) { return Square<double>(a[i]); });
}

double L1(std::span<const float> a, std::span<const float> b) {
  return Sum(a.size(), [&](size_t i) { return std::abs(double{a[i]} - b[i]); });
}

double SquaredL2(std::span<const float> a, std::span<const float> b) {
  return Sum(a.size(), [&](size_t i) { return Square(double{a[i]} - b[i]); });
}

double WeightedSquaredL2(std::span<const float> a, std::span<const float> b,
                         std::span<const double> weights) {
  return Sum(a.size(), [&](size_t i) { return weights[i] * Square(double{a[i]} - b[i]); });
}

double Dot(std::span<const double> a, std::span<const double> b) {
  return Sum(a.size(), [&](size_t i) { return a[i] * b[i]; });
}

double InnerProduct(std::span<const float> a, std::span<const float> b) {
  return Sum(a.size(), [&](size_t i) { return double{a[i]} * b[i]; });
}

void WidenFloat16(const uint16_t* halves, std::span<float> out) {
  namespace hn = hwy::HWY_NAMESPACE;
  size_t i = 0;
  const auto widen = [&](auto d) {
    const hn::Rebind<hwy::float16_t, decltype(d)> half_d;
    for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d)) {
      const auto* const values = reinterpret_cast<const hwy::float16_t*>(halves + i);
      hn::StoreU(hn::PromoteTo(d, hn::LoadU(half_d, values)), d, &out[i]);
    }
  };
  widen(hn::ScalableTag<float>());
  widen(hn::CappedTag<float, 1>());
}

void ScaleByMaxAbs(std::span<const float> a, double* HWY_RESTRICT out) {
  // Non-negative floats order as their bit patterns do, and an integer maximum vectorizes.
  uint32_t bits = 0;
  for (const float value : a) bits = std::max(bits, std::bit_cast<uint32_t>(std::abs(value)));
  const double max_abs = std::bit_cast<float>(bits);
#if HWY_NATIVE_FMA
  // This equals the division bit for bit. The reciprocal has about 105 correct bits, and a quotient
  // of two floats is never within 2^-80 of a rounding boundary of a double.
  const double high = 1 / max_abs;
  const double low = std::fma(-max_abs, high, 1) / max_abs;
  for (size_t i = 0; i < a.size(); ++i) out[i] = std::fma(a[i] + 0.0, high, (a[i] + 0.0) * low);
#else
  for (size_t i = 0; i < a.size(); ++i) out[i] = (a[i] + 0.0) / max_abs;
#endif
}

void Normalize(std::span<const float> a, double* out) {
  const std::span<double> scaled(out, a.size());
  ScaleByMaxAbs(a, out);
  const double scale = 1 / std::sqrt(Dot(scaled, scaled));
  for (double& value : scaled) value *= scale;
}

// For unit vectors, |a - b|^2 = 2 - 2 cos and |a + b|^2 = 2 + 2 cos. Their ratio is precise for
// close pairs, and gives exactly 0, 1 and 2 for equal, disjoint and opposite vectors.
double UnitCosineDistance(std::span<const double> a, std::span<const double> b) {
  const auto [squared_difference, squared_sum] = SumBoth(
      a.size(), [&](size_t i) { return Square(a[i] - b[i]); },
      [&](size_t i) { return Square(a[i] + b[i]); });
  return 2 * squared_difference / (squared_difference + squared_sum);
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(SquaredNorm);
double SquaredNorm(std::span<const float> a) { return HWY_DYNAMIC_DISPATCH(SquaredNorm)(a); }

HWY_EXPORT(L1);
double L1(std::span<const float> a, std::span<const float> b) {
  return HWY_DYNAMIC_DISPATCH(L1)(a, b);
}

HWY_EXPORT(SquaredL2);
double SquaredL2(std::span<const float> a, std::span<const float> b) {
  return HWY_DYNAMIC_DISPATCH(SquaredL2)(a, b);
}

HWY_EXPORT(WeightedSquaredL2);
double WeightedSquaredL2(std::span<const float> a, std::span<const float> b,
                         std::span<const double> weights) {
  return HWY_DYNAMIC_DISPATCH(WeightedSquaredL2)(a, b, weights);
}

HWY_EXPORT(Dot);
double Dot(std::span<const double> a, std::span<const double> b) {
  return HWY_DYNAMIC_DISPATCH(Dot)(a, b);
}

HWY_EXPORT(InnerProduct);
double InnerProduct(std::span<const float> a, std::span<const float> b) {
  return HWY_DYNAMIC_DISPATCH(InnerProduct)(a, b);
}

HWY_EXPORT(WidenFloat16);
void WidenFloat16(const uint16_t* halves, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(WidenFloat16)(halves, out);
}

HWY_EXPORT(ScaleByMaxAbs);
void ScaleByMaxAbs(std::span<const float> a, double* out) {
  HWY_DYNAMIC_DISPATCH(ScaleByMaxAbs)(a, out);
}

HWY_EXPORT(Normalize);
void Normalize(std::span<const float> a, double* out) { HWY_DYNAMIC_DISPATCH(Normalize)(a, out); }

HWY_EXPORT(UnitCosineDistance);
double UnitCosineDistance(std::span<const double> a, std::span<const double> b) {
  return HWY_DYNAMIC_DISPATCH(UnitCosineDistance)(a, b);
}

}  // namespace nearwell
#endif
