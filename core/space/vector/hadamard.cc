#include "core/space/vector/hadamard.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/hadamard.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

// Applies the first three rounds, whose runs are shorter than a vector, to eight values.
HWY_INLINE void TransformOctet(float* values) {
  using Octet = float __attribute__((vector_size(8 * sizeof(float))));
  Octet v;
  std::memcpy(&v, values, sizeof(v));
  v = __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6) + v * Octet{1, -1, 1, -1, 1, -1, 1, -1};
  v = __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5) + v * Octet{1, 1, -1, -1, 1, 1, -1, -1};
  v = __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3) + v * Octet{1, 1, 1, 1, -1, -1, -1, -1};
  std::memcpy(values, &v, sizeof(v));
}

// Flips pseudorandom signs, and applies the orthonormal Walsh-Hadamard transform. The size of
// `values` is a power of two.
void TransformByHadamard(std::span<float> values) {
  const auto size = static_cast<uint32_t>(values.size());
  const auto scale = static_cast<float>(1 / std::sqrt(size));
  for (uint32_t i = 0; i < size; ++i) values[i] *= scale * GetRandomSign(i);
  for (size_t i = 0; i + 8 <= size; i += 8) TransformOctet(&values[i]);
  for (size_t half = size < 8 ? 1 : 8; half < size; half *= 2) {
    for (float* low = values.data(); low < values.data() + size; low += 2 * half) {
#pragma omp simd
      for (size_t i = 0; i < half; ++i) {
        const float sum = low[i] + low[half + i];
        low[half + i] = low[i] - low[half + i];
        low[i] = sum;
      }
    }
  }
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(TransformByHadamard);
void RotateByHadamard(std::span<float> values) {
  // Two overlapping ranges cover a size that is not a power of two.
  const size_t size = std::bit_floor(values.size());
  HWY_DYNAMIC_DISPATCH(TransformByHadamard)(values.first(size));
  if (size < values.size()) HWY_DYNAMIC_DISPATCH(TransformByHadamard)(values.last(size));
}

}  // namespace nearwell
#endif
