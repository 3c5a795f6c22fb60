#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "core/space/simd.h"
#include "core/space/text/bit_sliced.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/text/bit_sliced_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/space/text/bit_slices-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

// For each value of a symbol's low or high four bits, the strings that have it in one column.
using NibbleMatches = std::array<Slice, 16>;

// Fills at least the first `value_count` entries of `matches`.
HWY_INLINE void DecodeNibble(const ColumnBits& bits, size_t first_bit, size_t value_count,
                             NibbleMatches& matches) {
  const auto decode_pair = [&](size_t bit) -> std::array<Slice, 4> {
    const Slice low = bits[bit];
    const Slice high = bits[bit + 1];
    return {~(low | high), low & ~high, ~low & high, low & high};
  };
  const std::array<Slice, 4> low = decode_pair(first_bit);
  const std::array<Slice, 4> high = decode_pair(first_bit + 2);
#pragma GCC unroll 4
  for (size_t i = 0; i < high.size(); ++i) {
    if (4 * i >= value_count) break;
    for (size_t j = 0; j < low.size(); ++j) matches[4 * i + j] = high[i] & low[j];
  }
}

// A counter for each string, which records whether it has ever exceeded a limit.
class Counters {
 public:
  explicit Counters(uint32_t limit)
      : bit_count_(std::bit_width(limit)), bias_((1U << bit_count_) - 1 - limit) {
    for (uint32_t bit = 0; bit < bit_count_; ++bit) bits_[bit] = Slice{} - (bias_ >> bit & 1);
  }

  Slice within_limit() const { return within_limit_; }

  HWY_INLINE void Increment(Slice carry) {
    for (Slice& bit : std::span(bits_).first(bit_count_)) {
      bit ^= carry;
      carry &= ~bit;
    }
    within_limit_ &= ~carry;
  }

  uint32_t GetCount(size_t lane) const {
    uint32_t count = 0;
    for (uint32_t bit = 0; bit < bit_count_; ++bit)
      count |= (bits_[bit][lane / 64] >> lane % 64 & 1) << bit;
    return count - bias_;
  }

 private:
  uint32_t bit_count_;
  uint32_t bias_;  // The initial value, with which a count above the limit overflows.
  Slice within_limit_ = ~Slice{};
  std::array<Slice, std::bit_width(2 * kMaxSlicedLength)> bits_;
};

// The difference between a cell and the one to its left. Inverting one slice saves two operations.
struct HorizontalDelta {
  Slice not_positive;
  Slice negative;
};

// Advancing two columns in one pass halves the memory accesses, and overlaps two dependency chains.
constexpr int kStepColumns = 2;
template <typename T>
using PerColumn = std::array<T, kStepColumns>;

// The last computed column of the matrices, whose rows are the query's symbols.
class MatrixColumn {
 public:
  HWY_INLINE void InitializeRow(size_t row, uint8_t symbol) {
    match_offsets_[row] = {static_cast<uint16_t>(symbol % 16 * kBytes),
                           static_cast<uint16_t>(symbol / 16 * kBytes)};
    deltas_[row] = {~Slice{}, Slice{}};
  }

  // Sets the symbols of column `index` of the next step. The query's are below `symbol_count`.
  HWY_INLINE void SetSymbols(int index, const ColumnBits& bits, size_t symbol_count) {
    DecodeNibble(bits, 0, symbol_count, matches_[index][0]);
    DecodeNibble(bits, 4, DivideRoundingUp(symbol_count, 16), matches_[index][1]);
  }

  // Advances `row` by one step. Returns the strings whose cell in column `index` of the step equals
  // its diagonal predecessor.
  HWY_INLINE Slice AdvanceRow(size_t row, PerColumn<HorizontalDelta>& carries, int index = 0) {
    Slice positive = deltas_[row].positive;
    Slice negative = deltas_[row].negative;
    Slice result{};
#pragma GCC unroll 2
    for (int i = 0; i < kStepColumns; ++i) {
      const Slice above_not_positive = carries[i].not_positive;
      const Slice above_negative = carries[i].negative;
      const Slice unchanged =
          (GetMatches(i, row, 0) & GetMatches(i, row, 1)) | negative | above_negative;
      carries[i].not_positive = (unchanged | positive) ^ negative;
      carries[i].negative = unchanged & positive;
      positive = (~unchanged & above_not_positive) | above_negative;
      negative = unchanged & ~above_not_positive;
      if (i == index) result = unchanged;
    }
    deltas_[row].positive = positive;
    deltas_[row].negative = negative;
    return result;
  }

 private:
  // The difference between a cell and the one above it.
  struct VerticalDelta {
    Slice positive;
    Slice negative;
  };

  HWY_INLINE Slice GetMatches(int index, size_t row, size_t nibble) const {
    return *reinterpret_cast<const Slice*>(reinterpret_cast<const char*>(&matches_[index][nibble]) +
                                           match_offsets_[row][nibble]);
  }

  PerColumn<std::array<NibbleMatches, 2>> matches_;
  // The byte offsets of each row's symbol in the two NibbleMatches.
  std::array<std::array<uint16_t, 2>, kMaxSlicedLength> match_offsets_;
  std::array<VerticalDelta, kMaxSlicedLength> deltas_;
};

// Cells outside the band that a match can use are assumed to have a delta of +1, which never
// underestimates the cost of a path.
//
// The counters follow the diagonal that ends at the shortest string's last cell, on which no value
// decreases, and then the last row. There they add 1 to each delta, so they never decrease either.
template <typename Reader, typename Strings>
size_t CompareSlices(Symbols query, const Strings& strings, size_t first, int limit,
                     SlicedMatch* matches) {
  const size_t count = std::min(kLanes, strings.count - first);
  Reader reader(strings, first, count);
  const auto height = static_cast<int>(query.size());
  const auto min_length = static_cast<int>(std::ranges::min(reader.lengths()));
  const auto max_length = static_cast<int>(std::ranges::max(reader.lengths()));
  limit = std::min(limit, std::max(height, max_length));
  const int diagonal = min_length - height;
  const int rows_below = (limit - diagonal) / 2;
  const int rows_above = (limit + max_length - height) / 2;
  const int spread = max_length - min_length;
  const size_t symbol_count = query.empty() ? 0 : size_t{std::ranges::max(query)} + 1;

  // The strings of each length from `min_length`.
  std::array<Slice, kMaxSlicedLength + 1> by_length;
  std::fill_n(by_length.begin(), spread + 1, Slice{});
  for (size_t lane = 0; spread > 0 && lane < reader.lengths().size(); ++lane)
    by_length[reader.lengths()[lane] - min_length][lane / 64] |= uint64_t{1} << lane % 64;

  Counters counters(limit - std::abs(diagonal) + spread);
  MatrixColumn state;
  Slice ended{};
  for (int column = 0, end = 0; column < max_length; column += kStepColumns) {
    if (IsZero(counters.within_limit())) return 0;
#pragma GCC unroll 2
    for (int i = 0; i < kStepColumns; ++i) {
      ColumnBits bits;
      reader.ReadColumn(column + i, bits);
      state.SetSymbols(i, bits, symbol_count);
    }
    for (; end < std::min(height, column + rows_below + kStepColumns); ++end)
      state.InitializeRow(end, query[end]);

    PerColumn<HorizontalDelta> carries{};
    ptrdiff_t row = std::max(column - rows_above, 0);
    for (; row < std::min(column - diagonal, end); ++row) state.AdvanceRow(row, carries);
#pragma GCC unroll 2
    for (int i = 0; i < kStepColumns; ++i) {
      if (column + i >= diagonal && column + i < min_length)
        counters.Increment(~state.AdvanceRow(row++, carries, i));
    }
    for (; row < end; ++row) state.AdvanceRow(row, carries);
#pragma GCC unroll 2
    for (int i = 0; i < kStepColumns; ++i) {
      if (column + i < min_length || column + i >= max_length) continue;
      ended |= by_length[column + i - min_length];
      counters.Increment(ended | ~carries[i].negative);
      counters.Increment(~(ended | carries[i].not_positive));
    }
  }

  size_t match_count = 0;
  for (size_t word = 0; word < kWords; ++word) {
    for (uint64_t bits = counters.within_limit()[word]; bits != 0; bits &= bits - 1) {
      const size_t lane = 64 * word + std::countr_zero(bits);
      if (lane >= count) break;
      matches[match_count++] = {static_cast<uint32_t>(first + lane),
                                counters.GetCount(lane) + std::abs(diagonal) - spread};
    }
  }
  return match_count;
}

template <typename Reader, typename Strings>
size_t CompareAll(Symbols query, const Strings& strings, uint32_t limit, SlicedMatch* matches) {
  const auto clamped_limit = static_cast<int>(std::min<size_t>(limit, kMaxSlicedLength));
  size_t count = 0;
  for (size_t first = 0; first < strings.count; first += kLanes)
    count += CompareSlices<Reader>(query, strings, first, clamped_limit, matches + count);
  return count;
}

size_t FindBatchMatches(Symbols query, const BitSlicedBatch& strings, uint32_t limit,
                        SlicedMatch* matches) {
  return CompareAll<BatchReader>(query, strings, limit, matches);
}

size_t FindPlaneMatches(Symbols query, const BitPlanes& strings, uint32_t limit,
                        SlicedMatch* matches) {
  return CompareAll<PlaneReader>(query, strings, limit, matches);
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(FindBatchMatches);
size_t FindMatches(Symbols query, const BitSlicedBatch& strings, uint32_t limit,
                   SlicedMatches& matches) {
  return HWY_DYNAMIC_DISPATCH(FindBatchMatches)(query, strings, limit, matches.data());
}

HWY_EXPORT(FindPlaneMatches);
size_t FindMatches(Symbols query, const BitPlanes& strings, uint32_t limit,
                   SlicedMatches& matches) {
  return HWY_DYNAMIC_DISPATCH(FindPlaneMatches)(query, strings, limit, matches.data());
}

}  // namespace nearwell
#endif
