// Sparse vectors over an unbounded vocabulary.
//
// Between unit vectors, the metric is sqrt(1 - cosine): the chord length, scaled so that vectors
// with no common term are at exactly 1.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace nearwell {

// A 64-bit hash of a term's text. Collisions are assumed not to occur.
using Term = uint64_t;

// Hashes `text`. Equal texts with different `kind` values have different hashes.
Term HashTerm(std::string_view text, uint64_t kind = 0);

// Packed, because it is read in place from pages.
struct [[gnu::packed]] WeightedTerm {
  Term term;
  double weight;
};

// Entries are sorted by term, and weights are positive.
using SparseVector = std::span<const WeightedTerm>;

void SortByTerm(std::span<WeightedTerm> entries);
void ScaleToNorm(double norm, std::span<WeightedTerm> entries);

// Scales sorted `entries` to unit norm. An empty vector receives the reserved term 0, so its
// distance is 0 from other empty vectors and 1 from all others.
void Normalise(std::vector<WeightedTerm>& entries);

// Returns the distance between the unit vectors `a` and `b` in metric units.
double SparseDistance(SparseVector a, SparseVector b);

}  // namespace nearwell
