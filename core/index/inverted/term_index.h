#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "core/index/inverted/dictionary.h"
#include "core/index/inverted/postings.h"

namespace nearwell {

// The posting lists of a segment's field, by term.
struct TermIndex {
  struct Match {
    uint32_t term_index;  // In the terms that were looked up.
    PinnedSlice row;

    PostingList list() const { return PostingList(row.bytes()); }
  };

  using PostingsByTerm = absl::flat_hash_map<Term, std::vector<Posting>>;

  Dictionary dictionary;
  Column postings;

  static void Write(PostingsByTerm lists, uint32_t slot_count, bool has_codes, PageWriter& pages,
                    ByteWriter& directory);
  static StatusOr<TermIndex> Open(ByteReader& directory, const PageFile& file);

  // Returns the list of each of `terms` that occurs in the segment, in their order.
  StatusOr<std::vector<Match>> Find(std::span<const WeightedTerm> terms, IoCounters& io) const {
    ASSIGN_OR_RETURN(const std::vector<Dictionary::Entry> entries, dictionary.Find(terms, io));
    // All rows are pinned before any is read, so that their cache misses overlap.
    std::vector<Match> matches;
    matches.reserve(entries.size());
    for (const auto [term_index, term_id] : entries) {
      ASSIGN_OR_RETURN(PinnedSlice row, postings.Get(term_id, io));
      __builtin_prefetch(row.bytes().data());
      matches.push_back({term_index, std::move(row)});
    }
    return matches;
  }
};

}  // namespace nearwell
