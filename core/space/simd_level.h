// Run-time selection of the kernels' instruction set.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace nearwell {

// Returns the levels that this CPU supports, best first, from: avx512-vnni, avx512, avx2, sse4,
// portable.
std::vector<std::string> GetSupportedSimdLevels();

// Selects `level`, one of GetSupportedSimdLevels(), for the whole process. No search or build may
// be running.
Status SetSimdLevel(std::string_view level);

}  // namespace nearwell
