#include "core/space/sparse/sparse_vector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"

namespace nearwell {

Term HashTerm(std::string_view text, uint64_t kind) {
  // `kind` is added, not used as the seed: XXH3 only mixes the seed into the input, so similar
  // seeds make similar texts collide.
  return XXH3_64bits(text.data(), text.size()) + kind;
}

void SortByTerm(std::span<WeightedTerm> entries) {
  std::ranges::sort(entries,
                    [](const WeightedTerm& a, const WeightedTerm& b) { return a.term < b.term; });
}

void ScaleToNorm(double norm, std::span<WeightedTerm> entries) {
  double squared_norm = 0;
  for (const WeightedTerm& entry : entries) squared_norm += Square(double{entry.weight});
  const double scale = norm / std::sqrt(squared_norm);
  for (WeightedTerm& entry : entries) entry.weight *= scale;
}

void Normalise(std::vector<WeightedTerm>& entries) {
  if (entries.empty()) entries.push_back({0, 1});
  ScaleToNorm(1, entries);
}

// Computes the distance from |a - b|^2 and |a + b|^2, as for dense vectors. The merge is
// branch-free.
double SparseDistance(SparseVector a, SparseVector b) {
  double difference_squared_norm = 0;
  double sum_squared_norm = 0;
  const auto add = [&](double x, double y) {
    difference_squared_norm += Square(x - y);
    sum_squared_norm += Square(x + y);
  };
  const auto mask = [](double weight, uint64_t bits) {
    return std::bit_cast<double>(std::bit_cast<uint64_t>(weight) & bits);
  };
  const WeightedTerm* x = a.data();
  const WeightedTerm* y = b.data();
  const WeightedTerm* const a_end = x + a.size();
  const WeightedTerm* const b_end = y + b.size();
  while (x != a_end && y != b_end) {
    const uint64_t in_a = -uint64_t{x->term <= y->term};
    const uint64_t in_b = -uint64_t{y->term <= x->term};
    add(mask(x->weight, in_a), mask(y->weight, in_b));
    x -= static_cast<int64_t>(in_a);
    y -= static_cast<int64_t>(in_b);
  }
  for (; x != a_end; ++x) add(x->weight, 0);
  for (; y != b_end; ++y) add(0, y->weight);
  return std::sqrt(
      std::min(2 * difference_squared_norm / (difference_squared_norm + sum_squared_norm), 1.0));
}

}  // namespace nearwell
