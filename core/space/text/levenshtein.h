// Edit distance by Myers' bit-parallel algorithm, which represents a column of the dynamic
// programming matrix as bit vectors of its +1 and -1 deltas.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/space/text/alphabet.h"

namespace nearwell {

// Returns the distance if it is at most `limit`, and otherwise some value above `limit`. Takes
// O(length * min(length, limit)) time.
uint32_t Levenshtein(Symbols a, Symbols b, uint32_t limit);
uint32_t Levenshtein(std::u32string_view a, std::u32string_view b, uint32_t limit);

// A batch of strings to compare with one query, each in a SIMD lane of `width` bits.
struct LaneBatch {
  static constexpr size_t kTileBytes = 512;
  static constexpr size_t kMaxLanes = 32;
  // 64-bit lanes also hold longer strings, with `width` symbols in each tile.
  static constexpr size_t kMaxTiles = 4;
  static constexpr size_t kMaxStringLength = 64 * kMaxTiles;
  static constexpr size_t kMaxQueryLength = 512;

  uint32_t width = 0;  // 16, 32 or 64.
  uint32_t count = 0;
  std::array<uint32_t, kMaxLanes> lengths{};
  // Lane i occupies `width` bytes at offset i * width of each tile. Bytes past its length are
  // unspecified.
  alignas(kCacheLineBytes) std::array<std::array<uint8_t, kTileBytes>, kMaxTiles> tiles{};
};

// Writes the distance from `query` to each string of `batch` to `distances`.
void Levenshtein(Symbols query, const LaneBatch& batch,
                 std::array<uint32_t, LaneBatch::kMaxLanes>& distances);

}  // namespace nearwell
