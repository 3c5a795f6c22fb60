#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace nearwell {

// Returns a generator with a fixed `seed`, so that the same items always produce the same index.
inline std::mt19937_64 CreateSeededRandom(uint64_t seed = 1) { return std::mt19937_64{seed}; }

// Returns the indices 0, 1, ..., count - 1.
inline std::vector<uint32_t> MakeIndexRange(size_t count) {
  std::vector<uint32_t> indices(count);
  std::ranges::iota(indices, 0);
  return indices;
}

// Returns up to `sample_size` distinct indices below `population_size`, in random order.
inline std::vector<uint32_t> SampleIndices(size_t population_size, size_t sample_size,
                                           uint64_t seed = 1) {
  std::mt19937_64 random = CreateSeededRandom(seed);
  std::vector<uint32_t> indices = MakeIndexRange(population_size);
  sample_size = std::min(sample_size, population_size);
  for (size_t i = 0; i < sample_size; ++i) {
    std::swap(indices[i], indices[i + random() % (population_size - i)]);
  }
  indices.resize(sample_size);
  return indices;
}

// Returns the element of `values` with zero-based rank `n` in ascending order.
inline double SelectNthSmallest(std::vector<double> values, size_t n) {
  std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(n));
  return values[n];
}

}  // namespace nearwell
