#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace nearwell {

// A 128-bit hash of an object as its metric represents it. Only duplicates are expected to collide.
using ContentHash = std::pair<uint64_t, uint64_t>;

ContentHash HashBytes(std::string_view bytes);
// Hashes -0.0 and +0.0 identically.
ContentHash HashVector(std::span<const float> vector);

}  // namespace nearwell
