#include "core/space/vector/product_kernels.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/space/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/space/vector/product_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/space/vector/byte_dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearwell::HWY_NAMESPACE {

CodeSummary EncodeProductQuery(std::span<const float> values, std::vector<int32_t>& words) {
  const size_t word_count = values.size() / CoarseBlock::kQuad;
  words.assign(word_count + values.size() / kLanes, 0);
  auto* const code = reinterpret_cast<int8_t*>(words.data());
  const ValueLoader loader{values.data()};
  const float step = std::max(ComputeQueryStep(loader, values.size()), kMinStep);
  int32_t sum = 0;
  const CodeSummary summary = Encode(loader, values.size(), step, code, sum);
  WriteInitialSums(code, values.size(), sum, &words[word_count]);
  return summary;
}

// Up to kLanes queries, each in one lane.
struct QueryPanel {
  const int32_t* words;  // The first word of each query, then the second, and so on.
  size_t word_count;     // This excludes the initial sums.
  std::array<float, kLanes> factors;
  std::array<float, kLanes> squared_norms;
  std::array<float, kLanes> radii;
};

template <size_t kRows, size_t kVectors>
using Tile = std::array<std::array<IntVector, kVectors>, kRows>;

// Returns the dot products of kRows `rows` with the kVectors vectors of queries from `lane`.
template <size_t kRows, size_t kVectors>
HWY_INLINE Tile<kRows, kVectors> MultiplyRows(const ProductRow* rows, const QueryPanel& panel,
                                              size_t lane) {
  const size_t chunk_words = kChunkWords<8> == 0 ? panel.word_count : kChunkWords<8>;
  const int32_t* words = panel.words + lane;
  const int32_t* initial_sums = words + panel.word_count * kLanes;
  Tile<kRows, kVectors> dots;
  for (auto& row_dots : dots) row_dots.fill(hn::Zero(Ints()));
  for (size_t first = 0; first < panel.word_count; first += chunk_words, initial_sums += kLanes) {
    Tile<kRows, kVectors> sums;
    for (size_t v = 0; v < kVectors; ++v) {
      for (auto& row_sums : sums) row_sums[v] = hn::Load(Ints(), initial_sums + v * kWidth);
    }
    for (size_t word = 0; word < chunk_words; ++word, words += kLanes) {
      std::array<IntVector, kVectors> queries;
      for (size_t v = 0; v < kVectors; ++v) queries[v] = hn::Load(Ints(), words + v * kWidth);
      for (size_t r = 0; r < kRows; ++r) {
        const IntVector item =
            hn::Set(Ints(), LoadUnaligned<int32_t>(reinterpret_cast<const char*>(
                                rows[r].code + (first + word) * CoarseBlock::kQuad)));
        for (size_t v = 0; v < kVectors; ++v)
          sums[r][v] = AccumulateDots(item, queries[v], sums[r][v]);
      }
    }
    for (size_t r = 0; r < kRows; ++r) {
      for (size_t v = 0; v < kVectors; ++v)
        dots[r][v] = hn::Add(dots[r][v], FinishChunk(sums[r][v]));
    }
  }
  return dots;
}

// Returns a bit for each query from `lane` whose dot product with `row` may put it within its
// radius.
HWY_INLINE uint32_t SelectQueries(IntVector dots, const ProductRow& row, const QueryPanel& panel,
                                  size_t lane) {
  const Floats d;
  const FloatVector factors = hn::Mul(hn::LoadU(d, &panel.factors[lane]), hn::Set(d, row.step));
  const FloatVector norms =
      hn::Add(hn::LoadU(d, &panel.squared_norms[lane]), hn::Set(d, row.squared_norm));
  const FloatVector radii = hn::Add(hn::LoadU(d, &panel.radii[lane]), hn::Set(d, row.error));
  std::array<uint8_t, 8> bits{};
  hn::StoreMaskBits(
      d, hn::Le(hn::MulAdd(hn::ConvertTo(d, dots), factors, norms), hn::Mul(radii, radii)),
      bits.data());
  return (kWidth > 8 ? bits[0] | uint32_t{bits[1]} << 8 : bits[0]) << lane;
}

// Filters the rows from `first` in tiles of kRows, and then the remainder singly.
template <size_t kRows, size_t kVectors>
ProductMatch* FilterTiles(std::span<const ProductRow> rows, size_t first, const QueryPanel& panel,
                          size_t query_count, ProductMatch* matches) {
  for (; first + kRows <= rows.size(); first += kRows) {
    std::array<uint32_t, kRows> masks{};
    for (size_t lane = 0; lane < query_count; lane += kVectors * kWidth) {
      const auto dots = MultiplyRows<kRows, kVectors>(&rows[first], panel, lane);
      for (size_t r = 0; r < kRows; ++r) {
        for (size_t v = 0; v < kVectors; ++v)
          masks[r] |= SelectQueries(dots[r][v], rows[first + r], panel, lane + v * kWidth);
      }
    }
    for (size_t r = 0; r < kRows; ++r) {
      *matches = {static_cast<uint16_t>(first + r), static_cast<uint16_t>(masks[r])};
      matches += masks[r] != 0 ? 1 : 0;
    }
  }
  if constexpr (kRows > 1)
    return FilterTiles<1, kVectors>(rows, first, panel, query_count, matches);
  return matches;
}

size_t FilterRows(std::span<const ProductRow> rows, size_t width,
                  std::span<const ProductQuery* const> queries, const float* thresholds,
                  AlignedVector<int32_t>& words, ProductMatch* matches) {
  words.resize(queries.front()->words.size() * kLanes);
  QueryPanel panel{words.data(), width / CoarseBlock::kQuad, {}, {}, {}};
  // No comparison holds in an unused lane.
  panel.squared_norms.fill(std::numeric_limits<float>::quiet_NaN());
  for (size_t lane = 0; lane < queries.size(); ++lane) {
    const ProductQuery& query = *queries[lane];
    for (int32_t* out = &words[lane]; const int32_t word : query.words)
      *std::exchange(out, out + kLanes) = word;
    panel.factors[lane] = -2 * query.step;
    panel.squared_norms[lane] = query.squared_norm;
    panel.radii[lane] = (thresholds[lane] + query.error) * (1 + 2e-6F);
  }
  if constexpr (kWidth < kLanes) {
    if (queries.size() > kWidth)
      return FilterTiles<4, 2>(rows, 0, panel, queries.size(), matches) - matches;
  }
  return FilterTiles<4, 1>(rows, 0, panel, queries.size(), matches) - matches;
}

}  // namespace nearwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwell {

HWY_EXPORT(EncodeProductQuery);
CodeSummary EncodeProductQuery(std::span<const float> values, std::vector<int32_t>& words) {
  return HWY_DYNAMIC_DISPATCH(EncodeProductQuery)(values, words);
}

HWY_EXPORT(FilterRows);
size_t FilterRows(std::span<const ProductRow> rows, size_t width,
                  std::span<const ProductQuery* const> queries, const float* thresholds,
                  AlignedVector<int32_t>& panel, ProductMatch* matches) {
  return HWY_DYNAMIC_DISPATCH(FilterRows)(rows, width, queries, thresholds, panel, matches);
}

}  // namespace nearwell
#endif
