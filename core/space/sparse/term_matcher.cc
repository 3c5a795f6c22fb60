#include "core/space/sparse/term_matcher.h"

#include <algorithm>
#include <bit>

namespace nearwell {

void TermMatcher::Reset(SparseVector query_terms) {
  // A sparse table makes a second probe rare, and so the branch predictable.
  constexpr size_t kMaxSparseSlotCount = 8192;
  const size_t term_count = query_terms.size();
  query_terms_ = query_terms;
  slots_.assign(
      std::bit_ceil(std::max(std::min(32 * term_count, kMaxSparseSlotCount), 4 * term_count)), 0);
  const size_t mask = slots_.size() - 1;
  for (uint32_t number = 0; const WeightedTerm& entry : query_terms) {
    size_t slot = entry.term & mask;
    while (slots_[slot] != 0) slot = (slot + 1) & mask;
    slots_[slot] = ++number;
  }
  matches_.resize(term_count + 1);
}

std::span<const TermMatch> TermMatcher::Match(SparseVector document) {
  if (query_terms_.empty()) return {};
  const size_t mask = slots_.size() - 1;
  size_t count = 0;
  for (const WeightedTerm& entry : document) {
    uint32_t is_occupied = 0;
    uint32_t index = 0;
    // Whether a term matches is unpredictable, so only a collision takes a branch.
    for (size_t slot = entry.term;; ++slot) {
      const uint32_t number = slots_[slot & mask];
      is_occupied = number != 0 ? 1 : 0;
      index = number - is_occupied;
      if (((query_terms_[index].term ^ entry.term) & -uint64_t{is_occupied}) == 0) [[likely]]
        break;
    }
    matches_[count] = {index, entry.weight};
    count = std::min(count + is_occupied, query_terms_.size());
  }
  return std::span(matches_).first(count);
}

}  // namespace nearwell
