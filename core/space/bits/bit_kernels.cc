#include "core/space/bits/bit_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <ranges>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/bits/bit_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Sums the popcounts of read(offset, word) over `bytes` bytes. The type of `word` selects the width
// to read.
template <typename Read>
HWY_INLINE uint32_t SumPopcounts(size_t bytes, Read read) {
  uint64_t count = 0;
  size_t i = 0;
  for (; i + sizeof(uint64_t) <= bytes; i += sizeof(uint64_t)) {
    count += std::popcount(read(i, uint64_t{}));
  }
  for (; i < bytes; ++i) count += std::popcount(read(i, uint8_t{}));
  return static_cast<uint32_t>(count);
}

uint32_t CountBits(std::string_view bits) {
  return SumPopcounts(bits.size(),
                      [&]<typename Word>(size_t i, Word) { return LoadUnaligned<Word>(&bits[i]); });
}

uint32_t CountDifferences(std::string_view a, std::string_view b) {
  return SumPopcounts(a.size(), [&]<typename Word>(size_t i, Word) -> Word {
    return LoadUnaligned<Word>(&a[i]) ^ LoadUnaligned<Word>(&b[i]);
  });
}

using Bytes = hn::CappedTag<uint8_t, kCacheLineBytes>;
constexpr size_t kVectorBytes = hn::MaxLanes(Bytes());

// Holds one bit of each of kLaneCount sketches. With two narrower vectors, AVX2 too loads a
// column's cache line only once.
struct Plane {
  static constexpr size_t kVectorCount = kVectorBytes < kCacheLineBytes ? 2 : 1;

  template <typename GetVector>
  static HWY_INLINE Plane Generate(GetVector get_vector) {
    Plane plane;
    for (size_t i = 0; i < kVectorCount; ++i) plane.vectors[i] = get_vector(i);
    return plane;
  }
  static HWY_INLINE Plane Fill(uint8_t byte) {
    return Generate([&](size_t) HWY_ATTR { return hn::Set(Bytes(), byte); });
  }
  static HWY_INLINE Plane Load(const uint8_t* bytes) {
    return Generate([&](size_t i)
                        HWY_ATTR { return hn::LoadU(Bytes(), bytes + i * kVectorBytes); });
  }
  HWY_INLINE Plane operator&(const Plane& other) const {
    return Generate([&](size_t i) HWY_ATTR { return hn::And(vectors[i], other.vectors[i]); });
  }
  HWY_INLINE Plane operator|(const Plane& other) const {
    return Generate([&](size_t i) HWY_ATTR { return hn::Or(vectors[i], other.vectors[i]); });
  }
  HWY_INLINE Plane operator^(const Plane& other) const {
    return Generate([&](size_t i) HWY_ATTR { return hn::Xor(vectors[i], other.vectors[i]); });
  }
  HWY_INLINE bool IsZero() const {
    return hn::AllTrue(Bytes(), hn::Eq(hn::Or(vectors.front(), vectors.back()), hn::Zero(Bytes())));
  }

  std::array<hn::Vec<Bytes>, kVectorCount> vectors;
};
constexpr size_t kPlaneBytes = Plane::kVectorCount * kVectorBytes;
constexpr uint32_t kLaneCount = 8 * kPlaneBytes;

// The score of a sketch is its deficit plus twice the bits that it shares with the query. Scores
// are bit-sliced too: plane i holds bit i of each.
constexpr size_t kMaxPlaneCount = std::bit_width(3 * limits::kDimensions);
using Planes = std::array<Plane, kMaxPlaneCount>;

// Planes 1 to kAdderDepth stay in registers.
constexpr size_t kAdderDepth = 4;
using LowPlanes = std::array<Plane, kAdderDepth>;

// Adds 2^kDepth columns from `first` to `planes` with a tree of carry-save adders, and returns the
// carry. Columns from `end` on count as zero.
template <size_t kDepth, typename LoadColumn>
HWY_INLINE Plane AddColumnTree(LoadColumn load_column, size_t first, size_t end,
                               LowPlanes& planes) {
  if (first >= end) return Plane::Fill(0);
  if constexpr (kDepth == 0) {
    return load_column(first);
  } else {
    const Plane a = AddColumnTree<kDepth - 1>(load_column, first, end, planes);
    const Plane b =
        AddColumnTree<kDepth - 1>(load_column, first + (1 << (kDepth - 1)), end, planes);
    const Plane half_sum = a ^ b;
    const Plane carry = (a & b) | (half_sum & planes[kDepth - 1]);
    planes[kDepth - 1] = half_sum ^ planes[kDepth - 1];
    return carry;
  }
}

// Fills `plane_count` planes with the scores of the sketches at byte `offset` of each column. With
// kPrefetches, the same bytes of the next block are loaded into the L2 cache.
template <bool kPrefetches>
HWY_INLINE void ComputeScores(const SlicedSketches& sketches, std::span<const uint16_t> query,
                              size_t offset, size_t plane_count, Planes& planes) {
  const uint8_t* const columns = sketches.columns + offset;
  const size_t column_bytes = sketches.column_bytes;
  for (size_t i = 0; i < plane_count; ++i) {
    planes[i] = i < sketches.deficit_bit_count
                    ? Plane::Load(columns + (sketches.bit_count + i) * column_bytes)
                    : Plane::Fill(0);
  }
  LowPlanes low_planes = {planes[1], planes[2], planes[3], planes[4]};
  constexpr size_t kGroupSize = 1 << kAdderDepth;
  const auto add_group = [&](const uint16_t* bits, size_t size) HWY_ATTR {
    const auto load_column = [&](size_t i) HWY_ATTR {
      const size_t column_offset = bits[i] * column_bytes;
      if constexpr (kPrefetches)
        __builtin_prefetch(sketches.next_columns + offset + column_offset, 0, 2);
      return Plane::Load(columns + column_offset);
    };
    Plane carry = AddColumnTree<kAdderDepth>(load_column, 0, size, low_planes);
    for (size_t i = kAdderDepth + 1; i < plane_count; ++i) {
      const Plane sum = planes[i] ^ carry;
      carry = planes[i] & carry;
      planes[i] = sum;
    }
  };
  for (; query.size() >= kGroupSize; query = query.subspan(kGroupSize))
    add_group(query.data(), kGroupSize);
  add_group(query.data(), query.size());
  for (size_t i = 0; i < kAdderDepth; ++i) planes[i + 1] = low_planes[i];
}

// Returns the lanes whose score is at least `min_score`, which must fit in the planes.
HWY_INLINE Plane CompareScores(std::span<const Plane> planes, uint32_t min_score) {
  Plane is_at_least = Plane::Fill(0xFF);
  for (const Plane& plane : planes) {
    is_at_least = min_score % 2 == 1 ? is_at_least & plane : is_at_least | plane;
    min_score /= 2;
  }
  return is_at_least;
}

// Calls visit(lane, score) for each lane of `mask` in [begin, end).
template <typename Visitor>
HWY_INLINE void ForEachLane(const Plane& mask, std::span<const Plane> planes, uint32_t begin,
                            uint32_t end, Visitor visit) {
  const auto load_word = [](const Plane& plane, uint32_t first_lane) {
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&plane) + first_lane / 8,
                std::min(sizeof(word), kPlaneBytes));
    return word;
  };
  for (uint32_t first = begin / 64 * 64; first < end; first += 64) {
    uint64_t lanes = load_word(mask, first);
    if (begin > first) lanes &= UINT64_MAX << (begin - first);
    if (end < first + 64) lanes &= ~(UINT64_MAX << (end - first));
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      uint32_t score = 0;
      for (const Plane& plane : planes | std::views::reverse)
        score = 2 * score + (load_word(plane, first) >> lane & 1);
      visit(first + lane, score);
    }
  }
}

HWY_FLATTEN size_t FilterBits(const SlicedSketches& sketches, uint32_t begin, uint32_t end,
                              std::span<const uint16_t> query, uint32_t max_differences,
                              SumCandidate* candidates) {
  // The differences of a sketch are this minus its score.
  const auto weight_sum = static_cast<uint32_t>(query.size() + sketches.max_weight);
  const uint32_t min_score = weight_sum - std::min(max_differences, weight_sum);
  const size_t max_score = 2 * query.size() + (size_t{1} << sketches.deficit_bit_count) - 1;
  if (min_score > max_score) return 0;
  const size_t plane_count = std::max<size_t>(std::bit_width(max_score), kAdderDepth + 1);

  size_t count = 0;
  Planes planes;
  const std::span<const Plane> scores(planes.data(), plane_count);
  for (uint32_t first = begin / kLaneCount * kLaneCount; first < end; first += kLaneCount) {
    const size_t offset = first / 8;
    if (sketches.next_columns != nullptr && offset % kCacheLineBytes == 0) {
      ComputeScores<true>(sketches, query, offset, plane_count, planes);
    } else {
      ComputeScores<false>(sketches, query, offset, plane_count, planes);
    }
    const Plane mask = CompareScores(scores, min_score);
    if (mask.IsZero()) continue;
    ForEachLane(mask, scores, std::max(begin, first) - first, std::min(end - first, kLaneCount),
                [&](uint32_t lane, uint32_t score) {
                  candidates[count++] = {first + lane, weight_sum - score};
                });
  }
  return count;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(CountBits);
uint32_t CountBits(std::string_view bits) { return HWY_DYNAMIC_DISPATCH(CountBits)(bits); }

HWY_EXPORT(CountDifferences);
uint32_t CountDifferences(std::string_view a, std::string_view b) {
  return HWY_DYNAMIC_DISPATCH(CountDifferences)(a, b);
}

HWY_EXPORT(FilterBits);
size_t FilterBits(const SlicedSketches& sketches, uint32_t begin, uint32_t end,
                  std::span<const uint16_t> query, uint32_t max_differences,
                  SumCandidate* candidates) {
  return HWY_DYNAMIC_DISPATCH(FilterBits)(sketches, begin, end, query, max_differences, candidates);
}

}  // namespace nearwell
#endif
