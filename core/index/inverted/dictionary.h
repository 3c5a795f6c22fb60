#pragma once

#include <span>
#include <vector>

#include "core/space/sparse/sparse_vector.h"
#include "storage/column.h"

namespace nearwell {

// Maps a segment's terms to term ids. It is a linear-probing hash table stored in pages, because a
// vocabulary may be as large as its documents.
class Dictionary {
 public:
  struct Entry {
    uint32_t term_index;  // In the terms that were looked up.
    uint32_t term_id;
  };

  // Each term's id is its index in `terms`.
  static void Write(std::span<const Term> terms, PageWriter& pages, ByteWriter& directory);
  static StatusOr<Dictionary> Open(ByteReader& directory, const PageFile& file);

  uint32_t term_count() const { return term_count_; }
  // Looks up `terms`, omitting those that are not in the dictionary.
  StatusOr<std::vector<Entry>> Find(std::span<const WeightedTerm> terms, IoCounters& io) const;
  // Returns all terms, indexed by id.
  StatusOr<std::vector<Term>> ListTerms(IoCounters& io) const;

 private:
  uint32_t term_count_ = 0;
  Column slots_;
};

}  // namespace nearwell
