#pragma once

#include <span>
#include <vector>

#include "core/cluster/bulk_search.h"
#include "core/collection/filter_cache.h"

namespace nearwell {

// Finds spelling corrections in a vocabulary, ignoring case and accents.
class SpellingIndex {
 public:
  // Receives the stored words within one edit of query `word` (an insertion, deletion, substitution
  // or adjacent transposition), and those two edits away. Each list is empty if the word is too
  // short for it.
  using Visit = absl::FunctionRef<Status(size_t word, std::span<const Node> one_edit,
                                         std::span<const Node> two_edits)>;

  // Builds an edit-distance index of each segment's words, unless `cache` already has one.
  static StatusOr<SpellingIndex> Create(const ItemOrdinalMap& vocabulary, FilterCache& cache,
                                        const TaskContext& task);

  Status SuggestCorrections(Objects words, BulkSearch& search, Visit visit) const;

 private:
  explicit SpellingIndex(const ItemOrdinalMap& vocabulary) : vocabulary_(vocabulary) {}

  const ItemOrdinalMap& vocabulary_;
  // Has one segment for each of the vocabulary's, including deleted words. Each id is the word's
  // slot in the vocabulary.
  Snapshot spellings_;
};

}  // namespace nearwell
