#pragma once

#include <cstdint>

namespace nearwell {

// An item of a block whose sum of differences from the query is within the threshold.
struct SumCandidate {
  uint32_t position;
  uint32_t sum;
};

}  // namespace nearwell
