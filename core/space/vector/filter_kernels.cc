#include "core/space/vector/filter_kernels.h"

#include <array>
#include <bit>
#include <cmath>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/filter_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/space/vector/byte_dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

// The squared distance from an encoded query to an item's code is
//   norm + the item's norm + factor * the dot product of the codes,
// where `factor` is also multiplied by the item's step if it has its own.
struct DistanceTerms {
  float factor;
  float norm;
  int32_t
      level_offset;  // Converts twice the dot product with an item's levels to that with its code.
  // An item with its own error e is kept if the last two terms sum to at most
  //   threshold + e * min(2 * radius + e, 2 * query_norm).
  float threshold;
  float radius;
  float query_norm;
};

struct WeightedResidualLoader {
  ResidualLoader residual;
  const float* weights;
  HWY_INLINE FloatVector operator()(size_t i) const {
    return hn::Mul(residual(i), hn::LoadU(Floats(), weights + i));
  }
};

template <typename Loader>
HWY_INLINE float ComputeBlockQueryStep(const CoarseBlock& block, Loader residual) {
  const size_t count = RoundUp(block.width, kLanes);
  return std::max(block.bits == 8 ? ComputeQueryStep(residual, count)
                                  : ComputeLevelQueryStep(residual, count, (1 << block.bits) - 1),
                  kMinStep);
}

template <typename Loader>
HWY_INLINE DistanceTerms EncodeQuery(const CoarseBlock& block, Loader residual, float step,
                                     CodeFilterState& query) {
  int32_t sum = 0;
  const CodeSummary code = Encode(residual, RoundUp(block.width, kLanes), step, query.code, sum);
  const bool is_weighted = !block.weights.empty();
  const float norm = is_weighted ? ComputeWeightedQueryNorm(query.code, step, block.weights)
                                 : step * step * static_cast<float>(code.sum_of_squares);
  if (block.bits == 8)
    WriteInitialSums(query.code, RoundUp(block.width, kLanes), sum, query.initial_sums);
  query.candidate_count = 0;
  query.error = code.error;
  query.rounding_error =
      (2e-6F + (is_weighted ? SummationError(block.width) : 0)) * (norm + block.max_squared_norm);
  // The constant covers the codes whose step is kMinStep, and so is not fitted.
  if (block.bits < 8) query.rounding_error += 1e-26F;
  query.norm = std::sqrt(norm) * query.max_error_cosine;
  // An item's own error has a wide margin, which covers the rounding of its terms.
  const float radius = query.threshold + code.error;
  return {.factor = -2 * step * (block.bits == 8 ? block.step : 1),
          .norm = norm,
          .level_offset = (1 - (1 << block.bits)) * sum,
          .threshold = Square(radius) * (1 + 2e-6F) + query.rounding_error - norm,
          .radius = radius,
          .query_norm = query.norm};
}

// Re-encoding a query for each block keeps its error proportional to its distance from that block,
// however small that is relative to the spread of the collection.
template <bool kIsWeighted>
HWY_INLINE void EncodeQueries(const CoarseBlock& block, std::span<CodeFilterState> queries,
                              DistanceTerms* terms) {
  const auto get_loader = [&](size_t q) {
    const ResidualLoader residual{queries[q].point, block.origin};
    if constexpr (kIsWeighted) {
      return WeightedResidualLoader{residual, block.weights.data()};
    } else {
      return residual;
    }
  };
  // Two passes let the queries' long dependency chains overlap.
  std::array<float, CodeFilterState::kMaxBatchSize> steps;
  for (size_t q = 0; q < queries.size(); ++q)
    steps[q] = ComputeBlockQueryStep(block, get_loader(q));
  for (size_t q = 0; q < queries.size(); ++q)
    terms[q] = EncodeQuery(block, get_loader(q), steps[q], queries[q]);
}

HWY_INLINE void AppendCandidates(FloatVector partial, FloatVector threshold, size_t position,
                                 const DistanceTerms& terms, CodeFilterState& query) {
  const Floats d;
  const auto keep_mask = hn::Le(partial, threshold);
  const FloatVector squared_distances = hn::Add(partial, hn::Set(d, terms.norm));
  const IntVector first = hn::Set(Ints(), static_cast<int32_t>(position));
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4
  // Highway 1.0 has such a table too, but copies it to the stack on every call.
  static constexpr auto kCompressTable = [] {
    std::array<std::array<uint8_t, 8>, 1 << kWidth> table{};
    for (size_t mask = 0; mask < table.size(); ++mask) {
      for (uint8_t lane = 0, count = 0; lane < kWidth; ++lane) {
        if ((mask >> lane & 1) != 0) table[mask][count++] = lane;
      }
    }
    return table;
  }();
  uint8_t mask = 0;
  hn::StoreMaskBits(d, keep_mask, &mask);
  const IntVector lanes =
      hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<uint8_t, Ints>(), kCompressTable[mask].data()));
  hn::StoreU(hn::Add(first, lanes), Ints(), query.positions + query.candidate_count);
  hn::StoreU(hn::TableLookupLanes(squared_distances, hn::IndicesFromVec(d, lanes)), d,
             query.squared_distances + query.candidate_count);
  query.candidate_count += std::popcount(mask);
#else
  hn::CompressStore(hn::Add(first, hn::Iota(Ints(), 0)), hn::RebindMask(Ints(), keep_mask), Ints(),
                    query.positions + query.candidate_count);
  query.candidate_count += static_cast<uint32_t>(hn::CompressStore(
      squared_distances, keep_mask, d, query.squared_distances + query.candidate_count));
#endif
}

template <size_t kQueries, size_t kVectors>
using Tile = std::array<std::array<IntVector, kVectors>, kQueries>;

// Adds the dot products of quad kQuadIndex of `words`, and of the later quads in them, to `sums`.
// `first_value` is the index in the query codes of the first value in `words`.
template <int kStorageBits, int kQuadIndex = 0, size_t kQueries, size_t kVectors>
HWY_INLINE void MultiplyWords(const std::array<IntVector, kVectors>& words,
                              const CodeFilterState* queries, size_t first_value,
                              Tile<kQueries, kVectors>& sums) {
  std::array<IntVector, kVectors> items = words;
  if constexpr (kStorageBits < 8) {
    const IntVector mask = hn::Set(Ints(), 0x01010101 * ((1 << kStorageBits) - 1));
    for (IntVector& item : items)
      item = hn::And(hn::ShiftRight<kStorageBits * kQuadIndex>(item), mask);
  }
  for (size_t q = 0; q < kQueries; ++q) {
    const IntVector query =
        hn::Set(Ints(), LoadUnaligned<int32_t>(reinterpret_cast<const char*>(
                            queries[q].code + first_value + kQuadIndex * CoarseBlock::kQuad)));
    for (size_t v = 0; v < kVectors; ++v) sums[q][v] = AccumulateDots(items[v], query, sums[q][v]);
  }
  if constexpr (kQuadIndex + 1 < 8 / kStorageBits)
    MultiplyWords<kStorageBits, kQuadIndex + 1>(words, queries, first_value, sums);
}

// Returns the dot products over one chunk: `count` words starting at `first`.
template <int kBits, int kStorageBits, size_t kQueries, size_t kVectors>
HWY_INLINE Tile<kQueries, kVectors> MultiplyChunk(const int32_t* codes,
                                                  const int32_t* prefetch_address,
                                                  size_t word_count, const CodeFilterState* queries,
                                                  size_t first, size_t count) {
  constexpr size_t kHeaderWords = CoarseBlock::CountHeaderWords(kBits);
  Tile<kQueries, kVectors> sums;
  for (size_t q = 0; q < kQueries; ++q) {
    const IntVector start = hn::Set(
        Ints(), kBits < 8 ? 0 : queries[q].initial_sums[first * CoarseBlock::kQuad / kLanes]);
    for (size_t v = 0; v < kVectors; ++v) sums[q][v] = start;
  }
  for (size_t word = first; word < first + count; ++word) {
    // The tile is read as several short streams, which the hardware prefetcher tracks poorly, so
    // this prefetches the following data in address order. Unpacked codes are already cached.
    if constexpr (kStorageBits == kBits) {
      for (size_t line = 0; line < kVectors * kWidth / kLanes; ++line) {
        __builtin_prefetch(prefetch_address + (word * kVectors * kWidth / kLanes + line) * kLanes);
      }
    }
    std::array<IntVector, kVectors> words;
    for (size_t v = 0; v < kVectors; ++v) {
      words[v] = hn::Load(
          Ints(),
          codes +
              (v * kWidth / kLanes * (kHeaderWords + word_count) + kHeaderWords + word) * kLanes +
              v * kWidth % kLanes);
    }
    MultiplyWords<kStorageBits>(words, queries, word * (32 / kStorageBits), sums);
  }
  for (size_t q = 0; q < kQueries; ++q) {
    for (size_t v = 0; v < kVectors; ++v) sums[q][v] = FinishChunk(sums[q][v]);
  }
  return sums;
}

template <int kBits, int kStorageBits, size_t kQueries, size_t kVectors>
HWY_INLINE Tile<kQueries, kVectors> MultiplyTile(const int32_t* codes,
                                                 const int32_t* prefetch_address, size_t word_count,
                                                 const CodeFilterState* queries) {
  // The last chunk is processed first, since only it may be partial.
  constexpr size_t kChunk = kChunkWords<kBits> * kStorageBits / kBits;
  const size_t last = kChunk == 0 ? 0 : (word_count - 1) / std::max<size_t>(kChunk, 1) * kChunk;
  Tile<kQueries, kVectors> sums = MultiplyChunk<kBits, kStorageBits, kQueries, kVectors>(
      codes, prefetch_address, word_count, queries, last, word_count - last);
  for (size_t first = 0; first < last; first += kChunk) {
    const auto chunk_sums = MultiplyChunk<kBits, kStorageBits, kQueries, kVectors>(
        codes, prefetch_address, word_count, queries, first, kChunk);
    for (size_t q = 0; q < kQueries; ++q) {
      for (size_t v = 0; v < kVectors; ++v) sums[q][v] = hn::Add(sums[q][v], chunk_sums[q][v]);
    }
  }
  return sums;
}

// Keeps those of the items from `position` whose dot products with `query`, `sums`, may put them
// within the threshold.
template <int kBits, size_t kVectors>
HWY_INLINE void SelectCandidates(const int32_t* tile, size_t point_words, size_t position,
                                 const std::array<IntVector, kVectors>& sums,
                                 const DistanceTerms& terms, CodeFilterState& query) {
  const Floats d;
  std::array<FloatVector, kVectors> partials;
  std::array<FloatVector, kVectors> thresholds;
  auto any_kept = hn::FirstN(d, 0);
  for (size_t v = 0; v < kVectors; ++v) {
    const int32_t* const header =
        tile + v * kWidth / kLanes * point_words * kLanes + v * kWidth % kLanes;
    IntVector dots = sums[v];
    FloatVector factor = hn::Set(d, terms.factor);
    thresholds[v] = hn::Set(d, terms.threshold);
    if constexpr (kBits < 8) {
      const IntVector scales = hn::Load(Ints(), header + kLanes);
      dots = hn::Add(hn::Add(dots, dots), hn::Set(Ints(), terms.level_offset));
      factor = hn::Mul(
          factor,
          hn::BitCast(
              d, hn::And(scales, hn::Set(Ints(), static_cast<int32_t>(CodeScale::kHighHalf)))));
      const FloatVector error = hn::BitCast(d, hn::ShiftLeft<16>(scales));
      const FloatVector weight =
          hn::Min(hn::Add(hn::Set(d, 2 * terms.radius), error), hn::Set(d, 2 * terms.query_norm));
      thresholds[v] = hn::MulAdd(error, weight, thresholds[v]);
    }
    partials[v] =
        hn::MulAdd(hn::ConvertTo(d, dots), factor, hn::BitCast(d, hn::Load(Ints(), header)));
    any_kept = hn::Or(any_kept, hn::Le(partials[v], thresholds[v]));
  }
  if (HWY_LIKELY(hn::AllFalse(d, any_kept))) return;
  for (size_t v = 0; v < kVectors; ++v)
    AppendCandidates(partials[v], thresholds[v], position + v * kWidth, terms, query);
}

// Filters the items from `position` onwards in tiles of kQueries x kVectors, then narrower tiles.
template <int kBits, int kStorageBits, size_t kQueries, size_t kVectors>
void FilterTiles(const CoarseBlock& block, const DistanceTerms* terms, CodeFilterState* queries,
                 size_t position) {
  const size_t end = RoundUp(block.end, kWidth);
  const size_t word_count = block.code_words();
  const size_t point_words = block.point_words();
  for (; position + kVectors * kWidth <= end; position += kVectors * kWidth) {
    const auto* codes =
        reinterpret_cast<const int32_t*>(block.words + block.GetWordIndex(position));
    const bool is_near_end = block.next != nullptr && position + kVectors * kWidth * 3 / 2 >= end;
    const int32_t* const prefetch_address = is_near_end ? static_cast<const int32_t*>(block.next)
                                                        : codes + kVectors * kWidth * point_words;
    // MultiplyChunk() prefetches as many words as the codes have, and these are the rest.
    if constexpr (kStorageBits == kBits) {
      for (size_t i = kVectors * kWidth * word_count; i < kVectors * kWidth * point_words;
           i += kLanes)
        __builtin_prefetch(prefetch_address + i);
    }
    const auto sums = MultiplyTile<kBits, kStorageBits, kQueries, kVectors>(codes, prefetch_address,
                                                                            word_count, queries);
#pragma GCC unroll 4
    for (size_t q = 0; q < kQueries; ++q)
      SelectCandidates<kBits>(codes, point_words, position, sums[q], terms[q], queries[q]);
  }
  if constexpr (kVectors > 1)
    FilterTiles<kBits, kStorageBits, kQueries, kVectors / 2>(block, terms, queries, position);
}

template <int kBits, int kStorageBits = kBits>
constexpr auto kTileKernels = [] {
  constexpr size_t kVectors = kWidth == kLanes ? 4 : 2;  // AVX-512 has twice the registers.
  return std::array{FilterTiles<kBits, kStorageBits, 1, 4>,
                    FilterTiles<kBits, kStorageBits, 2, (kStorageBits == 8 ? 4 : kVectors)>,
                    FilterTiles<kBits, kStorageBits, 3, kVectors>,
                    FilterTiles<kBits, kStorageBits, 4, kVectors>};
}();

void FilterCodes(const CoarseBlock& block, std::span<CodeFilterState> queries) {
  static_assert(kTileKernels<8>.size() == CodeFilterState::kMaxBatchSize);
  std::array<DistanceTerms, CodeFilterState::kMaxBatchSize> terms;
  if (block.weights.empty()) {
    EncodeQueries<false>(block, queries, terms.data());
  } else {
    EncodeQueries<true>(block, queries, terms.data());
  }
  const bool is_packed = block.storage_bits < 8;
  const auto& kernels = block.bits == 8   ? kTileKernels<8>
                        : block.bits == 4 ? (is_packed ? kTileKernels<4> : kTileKernels<4, 8>)
                                          : (is_packed ? kTileKernels<2> : kTileKernels<2, 8>);
  kernels[queries.size() - 1](block, terms.data(), queries.data(), block.begin / kLanes * kLanes);
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(FilterCodes);
void FilterCodes(const CoarseBlock& block, std::span<CodeFilterState> queries) {
  HWY_DYNAMIC_DISPATCH(FilterCodes)(block, queries);
}

}  // namespace nearwell
#endif
