#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "core/space/simd.h"
#include "core/space/text/levenshtein.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/text/levenshtein_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Bit vectors of the +1 and -1 differences between adjacent cells. `Bits` is an integer or a vector
// of integers.
template <typename Bits>
struct Deltas {
  Bits positive;
  Bits negative;
};

// Advances a stripe of the matrix by one column. `matches` marks the rows whose symbol equals the
// column's. `carry` is the horizontal delta of the row above the stripe on entry, and that of the
// stripe's last row on return.
template <int kRows, typename Bits>
HWY_INLINE void AdvanceColumn(Bits matches, Deltas<Bits>& column, Deltas<Bits>& carry) {
  const Bits vertical = matches | column.negative;
  matches |= carry.negative;
  const Bits horizontal =
      (((matches & column.positive) + column.positive) ^ column.positive) | matches;
  const Bits positive = column.negative | ~(horizontal | column.positive);
  const Bits negative = column.positive & horizontal;
  const Deltas<Bits> shifted = {(positive << 1) | carry.positive, (negative << 1) | carry.negative};
  carry = {positive >> (kRows - 1), negative >> (kRows - 1)};
  column = {shifted.negative | ~(vertical | shifted.positive), shifted.positive & vertical};
}

// Returns the sum of the first `rows` deltas.
template <typename Bits>
HWY_INLINE int SumDeltas(Bits positive, Bits negative, uint32_t rows) {
  constexpr uint32_t kBits = 8 * sizeof(Bits);
  const Bits row_mask = ((Bits{1} << rows % kBits) - 1) | (Bits{0} - (rows >= kBits ? 1 : 0));
  return std::popcount(positive & row_mask) - std::popcount(negative & row_mask);
}

// Processes stripes of 64 rows, and only the columns within `limit` of the diagonal. Cells outside
// that band are assumed to have a delta of +1, which never underestimates the cost of a path.
// `match_masks` must hold a zero for every symbol.
template <typename Symbol>
uint32_t ComputeBandedDistance(std::span<const Symbol> a, std::span<const Symbol> b, size_t limit,
                               uint64_t* match_masks) {
  constexpr size_t kRows = 64;
  std::vector<Deltas<uint8_t>> carry(b.size(), {1, 0});
  size_t first = 0;
  int64_t corner_score = 0;  // The cell above the stripe, in column `first`.
  for (size_t top = 0;; top += kRows) {
    const std::span<const Symbol> stripe = a.subspan(top, std::min(kRows, a.size() - top));
    const size_t end = std::min(b.size(), top + kRows + limit);
    for (; first + limit < top; ++first)
      corner_score += carry[first].positive - carry[first].negative;
    for (size_t row = 0; row < stripe.size(); ++row) match_masks[stripe[row]] |= uint64_t{1} << row;

    Deltas<uint64_t> column = {UINT64_MAX, 0};
    int64_t top_score = corner_score;
    int64_t bottom_score = corner_score += kRows;
    int64_t min_bottom_score = bottom_score;
    for (size_t i = first; i < end; ++i) {
      top_score += carry[i].positive - carry[i].negative;
      Deltas<uint64_t> delta = {carry[i].positive, carry[i].negative};
      AdvanceColumn<kRows>(match_masks[b[i]], column, delta);
      carry[i] = {static_cast<uint8_t>(delta.positive), static_cast<uint8_t>(delta.negative)};
      bottom_score += carry[i].positive - carry[i].negative;
      min_bottom_score = std::min(min_bottom_score, bottom_score);
    }
    if (top + kRows >= a.size()) {
      return static_cast<uint32_t>(top_score + SumDeltas(column.positive, column.negative,
                                                         static_cast<uint32_t>(stripe.size())));
    }
    if (min_bottom_score > static_cast<int64_t>(limit)) return static_cast<uint32_t>(limit + 1);
    for (const Symbol symbol : stripe) match_masks[symbol] = 0;
  }
}

// Compares every pair of code points, which for a short `a` is faster than building a table of
// match masks.
uint32_t ComputeShortDistance(std::u32string_view a, std::u32string_view b) {
  Deltas<uint64_t> column = {UINT64_MAX, 0};
  for (const char32_t symbol : b) {
    uint64_t matches = 0;
    for (size_t row = 0; row < a.size(); ++row) matches |= uint64_t{a[row] == symbol} << row;
    Deltas<uint64_t> carry = {1, 0};
    AdvanceColumn<64>(matches, column, carry);
  }
  return static_cast<uint32_t>(b.size()) +
         SumDeltas(column.positive, column.negative, static_cast<uint32_t>(a.size()));
}

uint32_t ComputeBandedDistance8(Symbols a, Symbols b, uint32_t limit) {
  std::array<uint64_t, 256> match_masks{};
  return ComputeBandedDistance(a, b, limit, match_masks.data());
}

uint32_t ComputeBandedDistance32(std::span<const uint32_t> a, std::span<const uint32_t> b,
                                 uint32_t limit, size_t symbol_count) {
  std::vector<uint64_t> match_masks(symbol_count);
  return ComputeBandedDistance(a, b, limit, match_masks.data());
}

using MatchBits = std::array<uint8_t, LaneBatch::kTileBytes / 8>;

// Sets a bit in `bits` for each of the first `bytes` bytes of `tile` that equals `symbol`.
HWY_INLINE void MatchSymbol(const uint8_t* tile, size_t bytes, uint8_t symbol, MatchBits& bits) {
#if HWY_TARGET == HWY_SCALAR
  bits = {};
  for (size_t i = 0; i < bytes; ++i) bits[i / 8] |= (tile[i] == symbol ? 1 : 0) << i % 8;
#else
  const hn::CappedTag<uint8_t, 64> d;
  for (size_t i = 0; i < bytes; i += hn::Lanes(d)) {
    hn::StoreMaskBits(d, hn::Eq(hn::Load(d, tile + i), hn::Set(d, symbol)), &bits[i / 8]);
  }
#endif
}

// Compiler vector extensions support the integer operators, so AdvanceColumn() accepts both.
template <typename Lane, size_t kBytes>
struct VectorOf {
  typedef Lane Type __attribute__((vector_size(kBytes)));
};

// The strings are the rows and `query` is the columns, so that every lane takes the same number of
// steps and a comparison yields the match masks without a lookup table.
template <typename Lane, size_t kBytes>
void CompareLanes(Symbols query, const LaneBatch& batch, uint32_t* distances) {
  using Vector = typename VectorOf<Lane, kBytes>::Type;
  constexpr size_t kRows = 8 * sizeof(Lane);
  constexpr size_t kLanesPerVector = kBytes / sizeof(Lane);
  constexpr bool kStriped = kRows == 64;
  // Each step depends on the previous one, so a second interleaved vector adds little latency.
  constexpr size_t kChains = std::min<size_t>(2, sizeof(MatchBits) / kBytes);
  const size_t vector_count = DivideRoundingUp(batch.count, kLanesPerVector);
  size_t tiles = 1;
  if (kStriped) {
    tiles = DivideRoundingUp(
        *std::max_element(batch.lengths.begin(), batch.lengths.begin() + batch.count), kRows);
  }
  std::fill_n(distances, LaneBatch::kMaxLanes, static_cast<uint32_t>(query.size()));

  // These arrays are uninitialized because a short query uses only a prefix. Bits beyond the last
  // lane are ignored.
  alignas(kCacheLineBytes) std::array<MatchBits, LaneBatch::kMaxQueryLength> matches;
  alignas(kCacheLineBytes) std::array<Deltas<MatchBits>, kStriped ? LaneBatch::kMaxQueryLength : 1>
      carries;
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t i = 0; i < query.size(); ++i) {
      if (batch.count * kRows > LaneBatch::kTileBytes / 4) {
        MatchSymbol(batch.tiles[tile].data(), LaneBatch::kTileBytes, query[i], matches[i]);
      } else {
        MatchSymbol(batch.tiles[tile].data(), LaneBatch::kTileBytes / 4, query[i], matches[i]);
      }
    }
    for (size_t start = 0; start < vector_count * kBytes; start += kChains * kBytes) {
      std::array<Deltas<Vector>, kChains> columns;
      columns.fill({~Vector{}, Vector{}});
      for (size_t i = 0; i < query.size(); ++i) {
        for (size_t chain = 0, offset = start; chain < kChains; ++chain, offset += kBytes) {
          Deltas<Vector> carry = {Vector{} + 1, Vector{}};
          Vector equal;
          std::memcpy(&equal, &matches[i][offset], kBytes);
          if (kStriped && tile > 0) {
            std::memcpy(&carry.positive, &carries[i].positive[offset], kBytes);
            std::memcpy(&carry.negative, &carries[i].negative[offset], kBytes);
          }
          AdvanceColumn<kRows>(equal, columns[chain], carry);
          if (kStriped && tile + 1 < tiles) {
            std::memcpy(&carries[i].positive[offset], &carry.positive, kBytes);
            std::memcpy(&carries[i].negative[offset], &carry.negative, kBytes);
          }
        }
      }
      for (size_t offset = start; const Deltas<Vector>& column : columns) {
        // The loop includes unused lanes so that it vectorizes.
        const auto positives = std::bit_cast<std::array<Lane, kLanesPerVector>>(column.positive);
        const auto negatives = std::bit_cast<std::array<Lane, kLanesPerVector>>(column.negative);
        const size_t first = std::exchange(offset, offset + kBytes) / sizeof(Lane);
        const auto first_row = static_cast<uint32_t>(tile * kRows);
#pragma omp simd
        for (size_t lane = 0; lane < kLanesPerVector; ++lane) {
          const uint32_t length = batch.lengths[first + lane];
          distances[first + lane] += SumDeltas<std::common_type_t<Lane, uint32_t>>(
              positives[lane], negatives[lane], std::max(length, first_row) - first_row);
        }
      }
    }
  }
}

void CompareBatch(Symbols query, const LaneBatch& batch, uint32_t* distances) {
  constexpr size_t kBytes = std::max<size_t>(16, hn::MaxLanes(hn::CappedTag<uint8_t, 64>()));
  if (batch.width == 16) return CompareLanes<uint16_t, kBytes>(query, batch, distances);
  if (batch.width == 32) return CompareLanes<uint32_t, kBytes>(query, batch, distances);
  CompareLanes<uint64_t, kBytes>(query, batch, distances);
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {
namespace {

// Removes the common prefix and suffix of `a` and `b`, which does not change the distance. Returns
// the length difference if one string is then empty or that difference exceeds `limit`. Otherwise
// clamps `limit` to the longer length.
template <typename Text>
std::optional<uint32_t> TrimCommonAffixes(Text& a, Text& b, uint32_t& limit) {
  const size_t start = std::ranges::mismatch(a, b).in1 - a.begin();
  const size_t end =
      std::mismatch(a.rbegin(), a.rend() - start, b.rbegin(), b.rend() - start).first - a.rbegin();
  a = {a.data() + start, a.size() - start - end};
  b = {b.data() + start, b.size() - start - end};
  const auto [shorter, longer] = std::minmax({a.size(), b.size()});
  if (shorter == 0 || longer - shorter > limit) return static_cast<uint32_t>(longer - shorter);
  limit = std::min(limit, static_cast<uint32_t>(longer));
  return std::nullopt;
}

}  // namespace

HWY_EXPORT(ComputeBandedDistance8);
uint32_t Levenshtein(Symbols a, Symbols b, uint32_t limit) {
  if (const std::optional<uint32_t> distance = TrimCommonAffixes(a, b, limit)) return *distance;
  return HWY_DYNAMIC_DISPATCH(ComputeBandedDistance8)(a, b, limit);
}

HWY_EXPORT(ComputeBandedDistance32);
HWY_EXPORT(ComputeShortDistance);
uint32_t Levenshtein(std::u32string_view a, std::u32string_view b, uint32_t limit) {
  if (const std::optional<uint32_t> distance = TrimCommonAffixes(a, b, limit)) return *distance;
  if (a.size() <= 48) return HWY_DYNAMIC_DISPATCH(ComputeShortDistance)(a, b);
  absl::flat_hash_map<uint32_t, uint32_t> symbol_ids;
  std::vector<uint32_t> encoded;
  encoded.reserve(a.size() + b.size());
  for (const std::u32string_view text : {a, b}) {
    for (const char32_t c : text) {
      encoded.push_back(symbol_ids.try_emplace(c, symbol_ids.size()).first->second);
    }
  }
  return HWY_DYNAMIC_DISPATCH(ComputeBandedDistance32)(std::span(encoded).first(a.size()),
                                                       std::span(encoded).last(b.size()), limit,
                                                       symbol_ids.size());
}

HWY_EXPORT(CompareBatch);
void Levenshtein(Symbols query, const LaneBatch& batch,
                 std::array<uint32_t, LaneBatch::kMaxLanes>& distances) {
  HWY_DYNAMIC_DISPATCH(CompareBatch)(query, batch, distances.data());
}

}  // namespace nearwell
#endif
