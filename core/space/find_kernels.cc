#include "core/space/find_kernels.h"

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/find_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

size_t FindAtMost(std::span<const float> values, size_t start, float limit) {
  const hn::ScalableTag<float> d;
  for (; start + hn::Lanes(d) <= values.size(); start += hn::Lanes(d)) {
    const intptr_t lane =
        hn::FindFirstTrue(d, hn::Le(hn::LoadU(d, &values[start]), hn::Set(d, limit)));
    if (lane >= 0) return start + lane;
  }
  while (start < values.size() && values[start] > limit) ++start;
  return start;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(FindAtMost);
size_t FindAtMost(std::span<const float> values, size_t start, float limit) {
  return HWY_DYNAMIC_DISPATCH(FindAtMost)(values, start, limit);
}

}  // namespace nearwell
#endif
