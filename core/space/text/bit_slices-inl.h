// Reads strings as bit slices, in which each string has one bit of a SIMD register.
//
// Included once for each SIMD target, as Highway's own headers are.
#if defined(NEARWELL_BIT_SLICES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWELL_BIT_SLICES_INL_H
#undef NEARWELL_BIT_SLICES_INL_H
#else
#define NEARWELL_BIT_SLICES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/space/text/bit_sliced.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Strings are transposed in tiles of this many symbols, which is the width of a byte shuffle.
inline constexpr size_t kTileColumns = 16;
inline constexpr size_t kBytes = std::max(kTileColumns, hn::MaxLanes(hn::CappedTag<uint8_t, 32>()));
inline constexpr size_t kLanes = 8 * kBytes;
inline constexpr size_t kWords = kLanes / 64;

// One bit for each string. Compiler vector extensions give the portable target 128 lanes too.
using Slice = uint64_t __attribute__((vector_size(kBytes)));
using SliceBytes = uint8_t __attribute__((vector_size(kBytes)));
using TileRow = uint8_t __attribute__((vector_size(kTileColumns)));
// A slice for each bit of the symbols in each column.
using Tile = std::array<std::array<Slice, kTileColumns>, 8>;

HWY_INLINE bool IsZero(Slice slice) {
  uint64_t bits = 0;
  for (size_t word = 0; word < kWords; ++word) bits |= slice[word];
  return bits == 0;
}

template <size_t... kIndices>
HWY_INLINE Slice LoadRows(const uint8_t* low, const uint8_t* high,
                          std::index_sequence<kIndices...> /*indices*/) {
  std::array<TileRow, 2> rows;
  std::memcpy(&rows[0], low, kTileColumns);
  std::memcpy(&rows[1], high, kTileColumns);
  return reinterpret_cast<Slice>(__builtin_shufflevector(rows[0], rows[1], kIndices...));
}

// Interleaves 8 bytes of `a` and `b`, from byte kFirst of each 16.
template <size_t kFirst, size_t... kIndices>
HWY_INLINE Slice Interleave(Slice a, Slice b, std::index_sequence<kIndices...> /*indices*/) {
  return reinterpret_cast<Slice>(__builtin_shufflevector(
      reinterpret_cast<SliceBytes>(a), reinterpret_cast<SliceBytes>(b),
      (kIndices % 2 * kBytes + kIndices / 16 * 16 + kFirst + kIndices % 16 / 2)...));
}

// Within each byte position, exchanges bit i of rows[j] with bit j of rows[i].
HWY_INLINE void TransposeBits(std::array<Slice, 8>& rows) {
#pragma GCC unroll 3
  for (size_t stride = 4; stride > 0; stride /= 2) {
    const uint64_t mask = UINT64_MAX / ((1U << stride) + 1);
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.size(); ++i) {
      if ((i & stride) != 0) continue;
      const Slice difference = ((rows[i] >> stride) ^ rows[i + stride]) & mask;
      rows[i + stride] ^= difference;
      rows[i] ^= difference << stride;
    }
  }
}

// Within each 16 bytes, exchanges byte i of rows[j] with byte j of rows[i].
HWY_INLINE void TransposeBytes(std::array<Slice, kTileColumns>& rows) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    const std::array<Slice, kTileColumns> input = rows;
#pragma GCC unroll 8
    for (size_t i = 0; i < kTileColumns / 2; ++i) {
      rows[2 * i] = Interleave<0>(input[i], input[i + 8], std::make_index_sequence<kBytes>());
      rows[2 * i + 1] = Interleave<8>(input[i], input[i + 8], std::make_index_sequence<kBytes>());
    }
  }
}

// Fills `tile` from column `first_column` of the strings at `offsets`. What follows a string's end
// is unspecified.
inline void LoadTile(Symbols symbols, std::span<const uint32_t> offsets, uint32_t first_column,
                     Tile& tile) {
  std::array<uint32_t, kLanes> starts;
  const auto end = static_cast<uint32_t>(symbols.size());
  for (size_t i = 0; i < offsets.size(); ++i) starts[i] = std::min(offsets[i] + first_column, end);
  std::fill(starts.begin() + offsets.size(), starts.end(), offsets.front());

  std::array<Slice, 8> used_bits{};
  for (size_t group = 0; group < kTileColumns; ++group) {
    std::array<Slice, 8> rows;
#pragma GCC unroll 8
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i] = LoadRows(symbols.data() + starts[8 * group + i],
                         symbols.data() + starts[(8 * group + i + 8 * kTileColumns) % kLanes],
                         std::make_index_sequence<kBytes>());
    }
    TransposeBits(rows);
    for (size_t bit = 0; bit < rows.size(); ++bit) used_bits[bit] |= tile[bit][group] = rows[bit];
  }
  // Symbols are numbered by frequency, so their high bits are often all zero.
  for (size_t bit = 0; bit < tile.size(); ++bit) {
    if (!IsZero(used_bits[bit])) TransposeBytes(tile[bit]);
  }
}

// The bits of the strings' symbols in one column.
using ColumnBits = std::array<Slice, 8>;

// Gives the columns of up to kLanes strings from index `first`, which must be read in order. The
// bits after a string's end are unspecified.
class BatchReader {
 public:
  BatchReader(const BitSlicedBatch& strings, size_t first, size_t count)
      : symbols_(strings.symbols),
        offsets_(std::span(strings.offsets).subspan(first, count)),
        lengths_(std::span(strings.lengths).subspan(first, count)) {}

  std::span<const uint32_t> lengths() const { return lengths_; }

  HWY_INLINE void ReadColumn(size_t column, ColumnBits& bits) {
    if (column % kTileColumns == 0)
      LoadTile(symbols_, offsets_, static_cast<uint32_t>(column), tile_);
    for (size_t bit = 0; bit < bits.size(); ++bit) bits[bit] = tile_[bit][column % kTileColumns];
  }

 private:
  Symbols symbols_;
  std::span<const uint32_t> offsets_;
  std::span<const uint32_t> lengths_;
  Tile tile_;
};

// As BatchReader, with one length for all strings.
class PlaneReader {
 public:
  PlaneReader(const BitPlanes& strings, size_t first, size_t /*count*/) : strings_(strings) {
    strings_.words += first / 64;
  }

  std::span<const uint32_t, 1> lengths() const {
    return std::span<const uint32_t, 1>(&strings_.length, 1);
  }

  HWY_INLINE void ReadColumn(size_t column, ColumnBits& bits) const {
    constexpr size_t kPrefetchWords = 128;
    const uint64_t* words = strings_.words + std::min<size_t>(column, strings_.length - 1) *
                                                 strings_.symbol_bits * BitPlanes::kPlaneWords;
#pragma GCC unroll 8
    for (size_t bit = 0; bit < bits.size(); ++bit) {
      Slice slice{};
      if (bit < strings_.symbol_bits) {
        if (bit % 2 == 0) __builtin_prefetch(words + bit * BitPlanes::kPlaneWords + kPrefetchWords);
        std::memcpy(&slice, words + bit * BitPlanes::kPlaneWords, sizeof(slice));
      }
      bits[bit] = slice;
    }
  }

 private:
  BitPlanes strings_;
};

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
