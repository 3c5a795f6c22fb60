#pragma once

#include "core/index/inverted/posting_scorer.h"
#include "core/index/inverted/term_index.h"
#include "core/search/index.h"

namespace nearwell {

// What relates a segment's postings to the current statistics.
struct PostingScale {
  std::span<const float> inverse_norms;  // Empty unless the model has an Idf.
  double mean_length_ratio;              // The current mean length over that of the postings.
  double norm_error = 0;  // An estimate of the share by which `inverse_norms` are too large.
};

// Offers every hit of `expansion`'s query in the segment. It bounds all similarities from the
// postings, and computes the distances of the best documents.
Status SearchPostings(const TermIndex& index, const PostingScale& scale,
                      const ExactWeights& exact_weights, const Expansion& expansion);

}  // namespace nearwell
