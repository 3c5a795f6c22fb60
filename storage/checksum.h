#pragma once

#include <cstdint>
#include <string_view>

namespace nearwell {

// Returns the 64-bit XXH3 hash of `bytes`, which is the same in every release and on every machine.
uint64_t ComputeChecksum(std::string_view bytes);

}  // namespace nearwell
