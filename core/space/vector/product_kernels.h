// The dense product of 8-bit codes with a panel of queries. code_kernels.h gives the bound that it
// relies on.
//
// SIMD lanes hold queries here, and not items as in filter_kernels.h, so the items' codes can be
// scattered rows.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/space/vector/code_kernels.h"

namespace nearwell {

// The code of an item, which is offset by CoarseBlock::kOffset.
struct ProductRow {
  const uint8_t* code;
  float step;
  float squared_norm;  // A lower bound, which includes a margin for the product's rounding.
  float error;
};

// The code of a query.
struct ProductQuery {
  // Each holds four values of the code. The initial sums of its chunks follow.
  std::vector<int32_t> words;
  float step;
  float squared_norm;  // As in ProductRow.
  float error;
};

// Sets `words` to the code of `values`, which are zero-padded to a multiple of kLanes.
CodeSummary EncodeProductQuery(std::span<const float> values, std::vector<int32_t>& words);

struct ProductMatch {
  uint16_t row;
  uint16_t query_mask;  // Bit i stands for query i.
};

// Writes a match for each of `rows` that may be within thresholds[i] of some queries[i], and
// returns their number. There are 1 to kLanes queries, of `width` values. `matches` needs an entry
// for each row, and `panel` is scratch.
size_t FilterRows(std::span<const ProductRow> rows, size_t width,
                  std::span<const ProductQuery* const> queries, const float* thresholds,
                  AlignedVector<int32_t>& panel, ProductMatch* matches);

}  // namespace nearwell
