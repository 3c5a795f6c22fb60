// Most of these loops rely on compiler auto-vectorisation for each instruction set.
#include "core/index/voronoi/cell_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/space/find_kernels.h"
#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/index/voronoi/cell_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

// Non-negative floats have the same order as their bit patterns, and an integer minimum vectorises.
size_t ArgMin(std::span<const float> squared_distances) {
  uint32_t min_bits = UINT32_MAX;
  for (const float squared_distance : squared_distances)
    min_bits = std::min(min_bits, std::bit_cast<uint32_t>(squared_distance));
  return FindAtMost(squared_distances, 0, std::bit_cast<float>(min_bits));
}

void ApplyBisectorBounds(std::span<const float> squared_distances, float down,
                         float pivot_squared_distance, const float* weights,
                         const float* clearances, float* HWY_RESTRICT bounds) {
  for (size_t cell = 0; cell < squared_distances.size(); ++cell) {
    const float clearance = clearances != nullptr ? clearances[cell] : 0;
    bounds[cell] = std::max(
        bounds[cell],
        (squared_distances[cell] * down - pivot_squared_distance + clearance) * weights[cell]);
  }
}

void FinalizeBounds(std::span<const float> cell_errors, float query_error, float down, float unit,
                    float* HWY_RESTRICT squared_distances, float* HWY_RESTRICT bounds) {
  using FloatLimits = std::numeric_limits<float>;
  for (size_t cell = 0; cell < cell_errors.size(); ++cell) {
    // The unit conversion must not increase a bound through overflow or underflow.
    const float bound =
        (bounds[cell] * down - cell_errors[cell] - query_error) * unit - FloatLimits::min();
    bounds[cell] = std::min(std::max(bound, 0.0F), FloatLimits::max());
    squared_distances[cell] = std::sqrt(squared_distances[cell]) * unit;
  }
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(ArgMin);
size_t ArgMin(std::span<const float> squared_distances) {
  return HWY_DYNAMIC_DISPATCH(ArgMin)(squared_distances);
}

HWY_EXPORT(ApplyBisectorBounds);
void ApplyBisectorBounds(std::span<const float> squared_distances, float down,
                         float pivot_squared_distance, const float* weights,
                         const float* clearances, float* bounds) {
  HWY_DYNAMIC_DISPATCH(ApplyBisectorBounds)(squared_distances, down, pivot_squared_distance,
                                            weights, clearances, bounds);
}

HWY_EXPORT(FinalizeBounds);
void FinalizeBounds(std::span<const float> cell_errors, float query_error, float down, float unit,
                    float* squared_distances, float* bounds) {
  HWY_DYNAMIC_DISPATCH(FinalizeBounds)(cell_errors, query_error, down, unit, squared_distances,
                                       bounds);
}

}  // namespace nearwell
#endif
