// SIMD filters over signatures. Alphabet::ComputeLetterSignature() and PairSignature document the
// bounds.
#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "core/space/simd.h"
#include "core/space/text/string_sketch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/text/string_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/space/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<uint64_t, 8>;
using Counts = hn::RebindToSigned<Words>;
using WordVector = hn::Vec<Words>;
using CountVector = hn::Vec<Counts>;
constexpr size_t kWidth = hn::MaxLanes(Words());
constexpr size_t kGroup = StringBlock::kGroup;

// Returns popcount(a & ~b) for each lane.
HWY_INLINE CountVector CountAndNot(WordVector a, WordVector b) {
  return hn::BitCast(Counts(), CountBitsOfWords(hn::AndNot(b, a)));
}

// Returns a mask of those of a group's first `count` entries whose bound(i) is in [min_bound,
// max_bound].
template <typename Bound>
HWY_INLINE uint32_t MaskInRange(size_t count, int64_t min_bound, int64_t max_bound, Bound bound) {
  const Counts d;
  uint32_t rejected = 0;
  for (size_t i = 0; i < kGroup; i += kWidth) {
    const CountVector bounds = bound(i);
    auto mask = hn::Gt(bounds, hn::Set(d, max_bound));
    if (min_bound > 0) mask = hn::Or(mask, hn::Lt(bounds, hn::Set(d, min_bound)));
    std::array<uint8_t, 8> bits{};
    hn::StoreMaskBits(d, mask, bits.data());
    rejected |= uint32_t{bits[0]} << i;
  }
  return ~rejected & ((uint32_t{1} << std::min(count, kGroup)) - 1);
}

// The indices of the set bits of each byte.
[[maybe_unused]] alignas(kCacheLineBytes) constexpr auto kSetBitIndices = [] {
  std::array<std::array<uint32_t, 8>, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    for (uint32_t bits = byte, count = 0; bits != 0; bits &= bits - 1)
      table[byte][count++] = std::countr_zero(bits);
  }
  return table;
}();

// Appends first + i to `out` for each set bit i of `bits`.
HWY_INLINE void AppendPositions(uint32_t bits, size_t first, uint32_t*& out) {
#if HWY_TARGET <= HWY_AVX3
  const hn::FixedTag<uint32_t, kGroup> d;
  const auto keep_mask =
      hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(std::array<uint32_t, 2>{bits}.data()));
  hn::StoreU(
      hn::Compress(hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<uint32_t>(first))), keep_mask), d,
      out);
  out += std::popcount(bits);
#else
  // Writing eight entries at a time avoids a branch that would often be mispredicted.
  for (size_t i = 0; i < kGroup; i += 8) {
    const auto byte = static_cast<uint8_t>(bits >> i);
    const std::array<uint32_t, 8>& indices = kSetBitIndices[byte];
#pragma omp simd
    for (size_t j = 0; j < indices.size(); ++j)
      out[j] = static_cast<uint32_t>(first + i) + indices[j];
    out += std::popcount(byte);
  }
#endif
}

// Returns a mask of those of a group's first `count` entries that lack at most bit_limits[0] bits
// of `letters` and have at most bit_limits[1] other bits. Without a vector popcount instruction,
// clearing that many bits is faster than counting.
HWY_INLINE uint32_t MaskWithinBitLimits(size_t count, WordVector letters, const uint64_t* and_mask,
                                        const uint64_t* or_mask,
                                        std::array<int64_t, 2> bit_limits) {
  const Words d;
  constexpr size_t kVectors = kGroup / kWidth;
  std::array<std::array<WordVector, kVectors>, 2> sides;
  for (size_t v = 0; v < kVectors; ++v) {
    sides[0][v] = hn::AndNot(hn::Load(d, or_mask + v * kWidth), letters);
    sides[1][v] = hn::AndNot(letters, hn::Load(d, and_mask + v * kWidth));
  }
  for (size_t side = 0; side < sides.size(); ++side) {
    for (int64_t remaining = bit_limits[side]; remaining > 0; --remaining) {
      for (WordVector& bits : sides[side]) bits = hn::And(bits, hn::Sub(bits, hn::Set(d, 1)));
    }
  }
  uint32_t accepted = 0;
  for (size_t v = 0; v < kVectors; ++v) {
    std::array<uint8_t, 8> bits{};
    hn::StoreMaskBits(d, hn::Eq(hn::Or(sides[0][v], sides[1][v]), hn::Zero(d)), bits.data());
    accepted |= uint32_t{bits[0]} << v * kWidth;
  }
  return accepted & ((uint32_t{1} << std::min(count, kGroup)) - 1);
}

// Returns max(0, target_length - length): the insertions or deletions that the lengths alone
// require.
HWY_INLINE int64_t GetLengthDeficit(size_t length, size_t target_length) {
  return std::max<int64_t>(0, static_cast<int64_t>(target_length - length));
}

size_t FilterByLetters(const StringBlock& block, const SketchedString& query, int64_t min_bound,
                       int64_t max_bound, uint32_t* positions) {
  const Words d;
  const WordVector letters = hn::Set(d, query.letters);
  const int64_t min_insertions =
      GetLengthDeficit(query.symbols.size(), block.header.summary.min_length);
  const int64_t min_deletions =
      GetLengthDeficit(block.header.summary.max_length, query.symbols.size());
  if (std::max(min_insertions, min_deletions) > max_bound) return 0;
  const CountVector insertions = hn::Set(Counts(), min_insertions);
  const CountVector deletions = hn::Set(Counts(), min_deletions);
  const auto filter_group = [&](const uint64_t* and_mask, const uint64_t* or_mask, size_t count,
                                int64_t range_min) {
    if (HWY_TARGET > HWY_AVX3_DL && range_min == 0 && max_bound <= 2) {
      return MaskWithinBitLimits(count, letters, and_mask, or_mask,
                                 {max_bound - min_insertions, max_bound - min_deletions});
    }
    return MaskInRange(count, range_min, max_bound, [&](size_t i) {
      return hn::Max(hn::Add(CountAndNot(letters, hn::Load(d, or_mask + i)), insertions),
                     hn::Add(CountAndNot(hn::Load(d, and_mask + i), letters), deletions));
    });
  };
  // Each level lists all its candidates before the next begins, so no branch depends on them.
  const auto filter_summaries = [&](const uint64_t* words, size_t first, size_t count,
                                    uint32_t*& out) {
    AppendPositions(filter_group(words + 2 * first, words + 2 * first + kGroup, count - first, 0),
                    first, out);
  };
  const size_t group_count = DivideRoundingUp(block.count, kGroup);
  const size_t top_count = DivideRoundingUp(group_count, kGroup);
  std::array<uint32_t, StringBlock::kMaxStrings / kGroup / kGroup + kGroup> candidate_tops;
  std::array<uint32_t, StringBlock::kMaxStrings / kGroup + kGroup> candidate_groups;
  uint32_t* tops_end = candidate_tops.data();
  uint32_t* groups_end = candidate_groups.data();
  uint32_t* end = positions;
  for (size_t first = 0; first < top_count; first += kGroup) {
    filter_summaries(block.top_summaries, first, top_count, tops_end);
  }
  for (const uint32_t top : std::span(candidate_tops.data(), tops_end)) {
    filter_summaries(block.group_summaries, top * kGroup, group_count, groups_end);
  }
  for (const uint32_t group : std::span(candidate_groups.data(), groups_end)) {
    const size_t first = group * kGroup;
    AppendPositions(filter_group(block.signatures + first, block.signatures + first,
                                 block.count - first, min_bound),
                    first, end);
  }
  return end - positions;
}

size_t FilterByPairs(const StringBlock& block, const SketchedString& query, int64_t min_bound,
                     int64_t max_bound, uint32_t* positions) {
  const Words d;
  uint32_t* end = positions;
  for (size_t first = 0; first < block.count; first += kGroup) {
    const uint64_t* const words = block.signatures + first * query.pairs.size();
    const uint32_t keep_mask =
        MaskInRange(block.count - first, 2 * min_bound - 1, 2 * max_bound, [&](size_t i) {
          CountVector query_only = hn::Zero(Counts());
          CountVector item_only = hn::Zero(Counts());
          for (size_t word = 0; word < query.pairs.size(); ++word) {
            const WordVector query_bits = hn::Set(d, query.pairs[word]);
            const WordVector item_bits = hn::Load(d, words + word * kGroup + i);
            query_only = hn::Add(query_only, CountAndNot(query_bits, item_bits));
            item_only = hn::Add(item_only, CountAndNot(item_bits, query_bits));
          }
          return hn::Max(query_only, item_only);
        });
    AppendPositions(keep_mask, first, end);
  }
  return end - positions;
}

size_t FilterStrings(const StringBlock& block, const SketchedString& query, uint32_t min_bound,
                     uint32_t max_bound, uint32_t* positions) {
  if (block.header.signature_kind == StringBlock::SignatureKind::kLetters) {
    return min_bound == 0 ? FilterByLetters(block, query, 0, max_bound, positions)
                          : FilterByLetters(block, query, min_bound, max_bound, positions);
  }
  const bool has_pairs = block.header.signature_kind == StringBlock::SignatureKind::kPairs;
  const uint32_t max_pair_count = std::max(block.header.max_pair_count, CountPairs(query.pairs));
  // Pair signatures reject nothing if the range covers every bound that they can give.
  if (has_pairs && (min_bound > 0 || 2 * size_t{max_bound} < max_pair_count))
    return FilterByPairs(block, query, min_bound, max_bound, positions);
  const size_t count = min_bound == 0 ? block.count : 0;
  std::iota(positions, positions + count, 0U);
  return count;
}

void ComputeSummaryBounds(std::span<const StringSummary> summaries, const SketchedString& query,
                          float* bounds) {
  const size_t length = query.symbols.size();
  for (const StringSummary& summary : summaries) {
    *bounds++ = static_cast<float>(std::max(std::popcount(query.letters & ~summary.or_mask) +
                                                GetLengthDeficit(length, summary.min_length),
                                            std::popcount(summary.and_mask & ~query.letters) +
                                                GetLengthDeficit(summary.max_length, length)));
  }
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(FilterStrings);
size_t FilterStrings(const StringBlock& block, const SketchedString& query, uint32_t min_bound,
                     uint32_t max_bound, uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(FilterStrings)(block, query, min_bound, max_bound, positions);
}

HWY_EXPORT(ComputeSummaryBounds);
void ComputeSummaryBounds(std::span<const StringSummary> summaries, const SketchedString& query,
                          float* bounds) {
  HWY_DYNAMIC_DISPATCH(ComputeSummaryBounds)(summaries, query, bounds);
}

}  // namespace nearwell
#endif
