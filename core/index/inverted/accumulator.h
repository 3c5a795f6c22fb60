#pragma once

#include <span>
#include <vector>

#include "core/index/inverted/postings.h"
#include "core/search/index.h"

namespace nearwell {

// A query term's postings, and the factor of their weights.
struct WeightedPostings {
  PostingList list;
  float weight;
};

// Describes the scores of a segment's documents. A score is the weighted sum of a document's
// postings, times its multiplier.
struct Scoring {
  std::span<WeightedPostings> terms;
  std::span<const float> multipliers{};  // Indexed by slot. If it is empty, they are all 1.
  float min_score = 0;
  // A score is dropped if it is less than `relative_slack` times the k-th largest, minus
  // `absolute_slack`.
  uint32_t k = kUnlimited;
  float relative_slack = 1;
  float absolute_slack = 0;
};

// Returns the documents that `expansion` does not exclude, and whose scores reach
// `scoring.min_score`, with each score as `weight`. Raises that minimum to its final value. A score
// is 0 only if the document has none of the terms. Documents are in the order of their windows.
// The documents of an `earlier` call are left out.
std::vector<Posting> AccumulateScores(Scoring& scoring, const Expansion& expansion,
                                      std::span<const Posting> earlier = {});

// Removes from `documents` and returns at least those with the `count` largest scores, and at most
// a few more unless they tie. Both parts keep their order.
std::vector<Posting> ExtractBestDocuments(std::vector<Posting>& documents, size_t count);

// Sorts `slots` if they are so many that they share pages, which are faster to read in order.
void SortSlots(std::span<uint32_t> slots);

}  // namespace nearwell
