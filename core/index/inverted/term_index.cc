#include "core/index/inverted/term_index.h"

#include <algorithm>

namespace nearwell {

void TermIndex::Write(PostingsByTerm lists, uint32_t slot_count, bool has_codes, PageWriter& pages,
                      ByteWriter& directory) {
  // Sort by descending document frequency, so that the most frequently read rows share pages.
  std::vector<std::pair<size_t, Term>> terms_by_frequency;
  for (const auto& [term, list] : lists) terms_by_frequency.emplace_back(list.size(), term);
  std::ranges::sort(terms_by_frequency, std::greater<>());
  std::vector<Term> terms;
  std::vector<std::string> rows;
  for (const auto& [count, term] : terms_by_frequency) {
    terms.push_back(term);
    rows.push_back(EncodePostings(lists.extract(term).mapped(), slot_count, has_codes));
  }
  Dictionary::Write(terms, pages, directory);
  Column::Write(std::vector<std::string_view>(std::from_range, rows), pages, directory);
}

StatusOr<TermIndex> TermIndex::Open(ByteReader& directory, const PageFile& file) {
  TermIndex index;
  ASSIGN_OR_RETURN(index.dictionary, Dictionary::Open(directory, file));
  ASSIGN_OR_RETURN(index.postings,
                   Column::Open(directory, index.dictionary.term_count(), file, PageKind::kIndex));
  return index;
}

}  // namespace nearwell
