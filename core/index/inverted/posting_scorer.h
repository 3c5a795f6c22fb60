// Computes distances from postings, which for many documents is faster than reading each one.
#pragma once

#include <span>
#include <vector>

#include "core/index/inverted/term_index.h"
#include "core/index/inverted/weight_codebook.h"
#include "core/search/index.h"
#include "core/space/sparse/norm_memo.h"

namespace nearwell {

// What a segment knows of its documents, beyond the approximate weights of their postings.
struct ExactWeights {
  const WeightCodebook& codebook;
  NormMemo* norms;  // Null if the codebook is empty.
};

// Offers the documents of `slots` with the distances that SparseScorer would give them, and leaves
// in `slots` those for which that is impossible or slower. `terms` are all of the query's, in its
// order. `slots` must be in the order of their windows, and each must have one of the terms.
void ScoreFromPostings(std::span<const TermIndex::Match> terms, const ExactWeights& weights,
                       const Expansion& expansion, std::vector<uint32_t>& slots);

}  // namespace nearwell
