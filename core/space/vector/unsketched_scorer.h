#pragma once

#include <vector>

#include "core/space/vector/transforming_scorer.h"

namespace nearwell {

// Computes the distance to every original in a block, for collections without sketches.
class UnsketchedScorer final : public TransformingScorer {
 public:
  using TransformingScorer::TransformingScorer;

  void Bind(std::span<const std::string_view> queries, uint32_t k) override;
  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override;

 private:
  std::vector<std::string_view> queries_;
};

}  // namespace nearwell
