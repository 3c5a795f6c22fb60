// The statistics of a field's live documents, which every write updates.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "core/space/sparse/sparse_vector.h"

namespace nearwell {

// Sums over a set of documents, or the change in them.
struct DocumentTotals {
  int64_t document_count = 0;
  int64_t length = 0;  // The sum of the stored weights, each rounded down.
  // The sum of all documents' terms, and of a constant for each. Sets of documents with equal
  // checksums have equal document frequencies.
  uint64_t checksum = 0;

  DocumentTotals operator+(const DocumentTotals& other) const {
    return {document_count + other.document_count, length + other.length,
            checksum + other.checksum};
  }
};

// Accumulates the effect of adding and removing documents.
class TermChanges {
 public:
  // Unless `counts_terms` is set, only the totals are kept.
  explicit TermChanges(bool counts_terms) : counts_terms_(counts_terms) {}

  // `sign` is 1 for an added document, and -1 for a removed one.
  void Add(SparseVector document, int sign);

  std::string Serialize() const;
  Status AddSerialized(std::string_view bytes);

  const DocumentTotals& totals() const { return totals_; }
  const absl::flat_hash_map<Term, int64_t>& document_counts() const { return document_counts_; }

 private:
  bool counts_terms_;
  DocumentTotals totals_;
  absl::flat_hash_map<Term, int64_t> document_counts_;
};

// An immutable version of the statistics. Versions share layers of hash tables whose sizes form a
// geometric series, so applying a change takes amortized time in proportion to it.
class TermStatistics {
 public:
  struct Frequency {
    int64_t document_count = 0;
    double logarithm = 0;  // That of `document_count`, or 0 if no document has the term.
  };

  const DocumentTotals& totals() const { return totals_; }
  size_t memory_bytes() const;

  Frequency Find(Term term) const {
    for (const auto& layer : layers_ | std::views::reverse) {
      if (const auto entry = layer->find(term); entry != layer->end()) return entry->second;
    }
    return {};
  }

  TermStatistics Apply(const TermChanges& changes) const;

  // Returns a sorted superset of the terms whose frequency differs in `other`, or nullopt if the
  // versions share no layer.
  std::optional<std::vector<Term>> ListChangedTerms(const TermStatistics& other) const;

 private:
  using Layer = absl::flat_hash_map<Term, Frequency>;

  DocumentTotals totals_;
  std::vector<std::shared_ptr<const Layer>> layers_;  // A layer overrides those before it.
};

}  // namespace nearwell
