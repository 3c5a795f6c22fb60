#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/search/segment.h"

namespace nearwell {

// The time limit for one measurement over a sample.
inline constexpr std::chrono::seconds kSamplingTimeout{1};

struct SampledObject {
  ItemRef item;
  std::string object;
};

// Returns a sample of up to 256 live objects, in random order.
StatusOr<std::vector<SampledObject>> SampleObjects(const Snapshot& snapshot);

}  // namespace nearwell
