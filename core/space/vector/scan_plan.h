#pragma once

#include <algorithm>
#include <cstdint>

#include "core/space/vector/pca_transform.h"

namespace nearwell {

// Chooses how each query of a batch scans one block, from the candidates that the coarse sketches
// have left to the queries so far. The unit of cost is one multiplication of a dense product.
class ScanPlan {
 public:
  enum class Refinement : uint8_t {
    kSparse,  // The query reads the fine sketches of its candidates.
    kDense    // It joins a product with all the block's fine sketches.
  };

  ScanPlan(const PcaTransform& transform, size_t item_count, size_t query_count, bool is_weighted)
      : remaining_count_(query_count),
        allows_dense_(query_count >= 2 * kMinProductSize),
        coarse_cost_(transform.width() * (item_count + kItemsPerEncoding)),
        dense_cost_(transform.dimension() * (item_count + kItemsPerPacking)),
        candidate_cost_((is_weighted ? 10 : 4) * transform.dimension() + 800) {}

  // Records that the coarse sketches have left `candidate_count` items to the next query.
  Refinement AddQuery(size_t candidate_count) {
    if (!allows_dense_) return Refinement::kSparse;
    const size_t sparse_cost = candidate_count * candidate_cost_;
    total_cost_ += coarse_cost_ + std::min(sparse_cost, dense_cost_);
    ++observed_count_;
    --remaining_count_;
    if (sparse_cost <= dense_cost_) return Refinement::kSparse;
    // A product takes as long for one query as for a vector of them, so it starts only once it
    // would have saved that much.
    possible_saving_ += sparse_cost - dense_cost_;
    return possible_saving_ > kMinProductSize * dense_cost_ ? Refinement::kDense
                                                            : Refinement::kSparse;
  }

  // Returns whether the remaining queries should all join the dense product directly.
  bool ShouldSkipCoarseSketches() const {
    return std::min(observed_count_, remaining_count_) >= kMinProductSize &&
           total_cost_ > observed_count_ * dense_cost_;
  }

 private:
  static constexpr size_t kMinProductSize = 8;
  // Preparing a query for a block costs as much as scanning this many items.
  static constexpr size_t kItemsPerEncoding = 48;
  static constexpr size_t kItemsPerPacking = 12;

  size_t remaining_count_;
  bool allows_dense_;
  size_t coarse_cost_;
  size_t dense_cost_;
  size_t candidate_cost_;
  size_t observed_count_ = 0;
  size_t total_cost_ = 0;
  size_t possible_saving_ = 0;
};

}  // namespace nearwell
