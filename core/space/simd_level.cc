#include "core/space/simd_level.h"

#include "core/space/simd.h"
// Highway reads the settings above.
#include <hwy/targets.h>

namespace nearwell {
namespace {

static_assert((HWY_TARGETS & (HWY_AVX3_DL - 1)) == 0,
              "a target without the VNNI kernels would be preferred to HWY_AVX3_DL");

std::string_view GetLevelName(int64_t target) {
  switch (target) {
    case HWY_AVX3_DL:
      return "avx512-vnni";
    case HWY_AVX3:
      return "avx512";
    case HWY_AVX2:
      return "avx2";
    case HWY_SSE4:
      return "sse4";
    default:
      return "portable";
  }
}

// The result is cached because SetSimdLevel() restricts the targets that Highway reports.
const std::vector<int64_t>& GetSupportedTargets() {
  static const std::vector<int64_t> kTargets = hwy::SupportedAndGeneratedTargets();
  return kTargets;
}

}  // namespace

std::vector<std::string> GetSupportedSimdLevels() {
  std::vector<std::string> levels;
  for (const int64_t target : GetSupportedTargets()) levels.emplace_back(GetLevelName(target));
  return levels;
}

Status SetSimdLevel(std::string_view level) {
  for (const int64_t target : GetSupportedTargets()) {
    if (GetLevelName(target) != level) continue;
    hwy::DisableTargets(target - 1);  // Better targets have lower bits.
    return OkStatus();
  }
  return InvalidArgument("SIMD level {} is not available; this processor supports {}", Quote(level),
                         fmt::join(GetSupportedSimdLevels(), ", "));
}

}  // namespace nearwell
