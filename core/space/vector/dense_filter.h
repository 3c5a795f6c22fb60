#pragma once

#include <bit>
#include <span>
#include <vector>

#include "core/space/vector/product_kernels.h"
#include "core/space/vector/sketch.h"

namespace nearwell {

// Compares every one of a list of fine sketches with many queries, as a matrix product does. For
// each pair, that is several times as fast as FineQuery::Filter().
class DenseFilter {
 public:
  // Replaces the queries, which are encoded on first use. `points` must outlive the search.
  void Bind(const Points& points);

  // Sets the items, each as a result of FineQuery::GetCode(). If `distortion` has weights,
  // distances are under those, and it must be the same throughout a search.
  void SetCodes(std::span<const uint8_t* const> codes, Distortion distortion);

  // Calls visit(i, j) if codes[j] may be within cutoffs[i] of the query of contexts[i]. There are
  // at most kLanes `contexts`.
  template <typename Visitor>
  void Filter(std::span<QueryContext* const> contexts, const double* cutoffs, Visitor visit) {
    for (const ProductMatch match : FindMatches(contexts, cutoffs)) {
      for (uint32_t mask = match.query_mask; mask != 0; mask &= mask - 1)
        visit(std::countr_zero(mask), match.row);
    }
  }

 private:
  std::span<const ProductMatch> FindMatches(std::span<QueryContext* const> contexts,
                                            const double* cutoffs);
  void EncodeQuery(size_t row, ProductQuery& query);

  const Points* points_ = nullptr;
  Distortion distortion_;
  std::vector<ProductQuery> queries_;  // One has no words until it is encoded.
  std::vector<ProductRow> rows_;
  std::vector<ProductMatch> matches_;
  std::vector<float> values_;
  AlignedVector<int32_t> panel_;
};

}  // namespace nearwell
