#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/space/sum_candidate.h"

namespace nearwell {

uint32_t CountBits(std::string_view bits);
// Returns the Hamming distance between `a` and `b`, which must have equal length.
uint32_t CountDifferences(std::string_view a, std::string_view b);

// A bit-sliced block: column i holds bit i of every sketch. After those columns come the bits of
// each sketch's deficit, which is `max_weight` minus its weight.
struct SlicedSketches {
  const uint8_t* columns;  // A cache line after the last column must be readable.
  uint32_t column_bytes;
  uint32_t bit_count;
  uint32_t deficit_bit_count;
  uint32_t max_weight;
  const uint8_t* next_columns = nullptr;  // Those of a block to prefetch, or null.
};

// Writes to `candidates` the positions in [begin, end) whose sketches differ from the query in at
// most `max_differences` bits, and returns their number. `query` lists the query's set bits, and
// only their columns are read.
size_t FilterBits(const SlicedSketches& sketches, uint32_t begin, uint32_t end,
                  std::span<const uint16_t> query, uint32_t max_differences,
                  SumCandidate* candidates);

}  // namespace nearwell
