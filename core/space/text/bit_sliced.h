// Edit distance from one query to hundreds of strings at once. Each string has one bit of a SIMD
// register, so nine logical operations advance a cell of all their dynamic programming matrices.
// Unlike a word of Myers' algorithm, that wastes nothing on a narrow band or a short string.
#pragma once

#include <array>
#include <cstdint>

#include "core/space/text/alphabet.h"

namespace nearwell {

inline constexpr size_t kMaxSlicedStrings = 256;
// The limit on the strings and the query, which keeps a call within a few milliseconds.
inline constexpr size_t kMaxSlicedLength = 2048;

// Strings that the kernel transposes as it reads them.
struct BitSlicedBatch {
  Symbols symbols;  // Holds all the strings. The 16 bytes after it must be readable.
  size_t count = 0;
  std::array<uint32_t, kMaxSlicedStrings> offsets;
  std::array<uint32_t, kMaxSlicedStrings> lengths;
};

// Strings of one length that are already transposed.
struct BitPlanes {
  static constexpr size_t kPlaneWords = kMaxSlicedStrings / 64;

  // For each position in the strings, a plane for each of the symbols' low `symbol_bits` bits. Bit
  // i of a plane belongs to string i.
  const uint64_t* words;
  size_t count;
  uint32_t length;
  uint32_t symbol_bits;
};

struct SlicedMatch {
  uint32_t index;
  uint32_t distance;
};
using SlicedMatches = std::array<SlicedMatch, kMaxSlicedStrings>;

// These write to `matches` the `strings` within `limit` of `query`, and return their count. No
// string's length may differ from the query's by more than `limit`. The time depends on `limit` and
// the longest string, and hardly on the number of strings.
size_t FindMatches(Symbols query, const BitSlicedBatch& strings, uint32_t limit,
                   SlicedMatches& matches);
size_t FindMatches(Symbols query, const BitPlanes& strings, uint32_t limit, SlicedMatches& matches);

}  // namespace nearwell
