#pragma once

#include <span>
#include <vector>

#include "core/space/sparse/term_model.h"

namespace nearwell {

// Finds the terms that documents share with one query, in time that depends only on the document.
class TermMatcher {
 public:
  // `query_terms` must stay valid until the next call.
  void Reset(SparseVector query_terms);

  // Returns the matches in term order. They are valid until the next call.
  std::span<const TermMatch> Match(SparseVector document);

 private:
  SparseVector query_terms_;
  // A linear-probing hash table of 1 + the index of each query term, with 0 for an empty slot.
  std::vector<uint32_t> slots_;
  std::vector<TermMatch> matches_;
};

}  // namespace nearwell
