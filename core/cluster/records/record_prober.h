#pragma once

#include <vector>

#include "core/cluster/records/value_lists.h"
#include "core/search/search_executor.h"

namespace nearwell {

// Finds the rows within a radius of one query at a time, from its lists. Not thread-safe.
//
// The lists are scattered into a table for each clause, which bounds the term of every value. A
// row's lower bound is then one lookup per clause. Only the rows that pass have their remaining
// distances computed.
class RecordProber {
 public:
  // `lists` has an element for each clause. If `finds_later_rows` is set, a query's hits are only
  // those with a higher node.
  RecordProber(const RecordIndex& index, const RecordQueries& queries,
               std::span<const ValueLists> lists, SearchParams params, bool finds_later_rows);

  // Returns the hits of `query`, sorted and truncated to k.
  StatusOr<std::vector<Hit>> Probe(uint32_t query, SearchExecutor::Checkpoint checkpoint);

 private:
  double SumTerms(uint32_t row) const {
    double total = 0;
    const ValueId* id = index_.GetRow(row).data();
    for (const std::vector<double>& table : tables_) total += table[*id++];
    return total;
  }

  // Returns up to `max_count` hits, as if the query were not in the index.
  StatusOr<std::vector<Hit>> FindHits(uint32_t query, uint32_t max_count,
                                      SearchExecutor::Checkpoint checkpoint);
  // Does the same, but only once for equal queries that have many candidates.
  StatusOr<std::vector<Hit>> FindOrReuseHits(uint32_t query, uint32_t max_count,
                                             SearchExecutor::Checkpoint checkpoint);
  bool SharesField(uint32_t query, uint32_t row) const;
  void FindCandidates(uint32_t query);
  // Sets `listed_rows_` to every row of the `essential` lists that could be a hit.
  void ListRows(std::span<const ValueLists::List* const> lists, std::span<const ListBounds> bounds,
                FieldMask essential);
  // Adds those of `rows` whose lower bound is within the radius to the candidates.
  void FilterRows(std::span<const uint32_t> rows);
  // Makes the terms of `clause` exact for the candidates, and drops those beyond the radius.
  Status CompleteTerms(uint32_t query, size_t clause, SearchExecutor::Checkpoint checkpoint);

  const RecordIndex& index_;
  const RecordQueries& queries_;
  std::span<const ValueLists> lists_;
  SearchParams params_;
  bool finds_later_rows_;
  SearchExecutor executor_;
  // Indexed by clause and then by value. Between queries, a value has the clause's frontier.
  std::vector<std::vector<double>> tables_;
  std::vector<std::vector<ValueId>> completed_ids_;  // Indexed by clause.
  std::vector<std::span<const uint32_t>> postings_;
  std::vector<uint32_t> listed_rows_;
  std::vector<uint32_t> candidates_;
  // Keyed by a query's values and its group.
  absl::flat_hash_map<std::vector<ValueId>, std::vector<Hit>> reusable_hits_;
  size_t reusable_hit_count_ = 0;
};

}  // namespace nearwell
