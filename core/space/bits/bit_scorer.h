#pragma once

#include <vector>

#include "core/space/bits/bit_quantizer.h"

namespace nearwell {

// Scores fingerprints. Every candidate that it offers has an exact distance.
class BitScorer final : public Scorer {
 public:
  explicit BitScorer(const BitQuantizer& quantizer)
      : quantizer_(quantizer), candidates_(quantizer.block_slots()) {}

  void Bind(std::span<const std::string_view> queries, uint32_t k) override;
  Status Scan(const Block& block, std::span<QueryContext* const> contexts) override;

  uint32_t weight(uint32_t query) const { return queries_[query].weight; }

 private:
  struct Query {
    std::string_view bits;
    uint32_t weight;
    std::vector<uint16_t> sketch_bits{};  // Caches ListSketchBits().
  };

  // Returns the indices of the set bits of the sketch of `query`. They are valid until the next
  // call.
  std::span<const uint16_t> ListSketchBits(Query& query);

  // Returns an upper bound on the differing bits of any pair within `cutoff` whose weights total at
  // most `weight_sum`.
  uint32_t ComputeMaxDifferences(double cutoff, uint32_t weight_sum) const;

  // Tests BitDistance() <= `cutoff` without a division. May return false positives, but no false
  // negatives.
  bool MayBeWithin(double cutoff, uint32_t differences, uint32_t weight_sum) const {
    if (quantizer_.metric() == BitMetric::kHamming) return differences <= cutoff;
    return 2.0 * differences <= std::min(cutoff, 1.0) * (weight_sum + differences) + 1e-6;
  }

  // Scans positions [begin, end) of `block`, whose content is `view`.
  Status ScanRange(const Block& block, const BitBlock& view, uint32_t begin, uint32_t end,
                   QueryContext& context);

  const BitQuantizer& quantizer_;
  std::vector<Query> queries_;
  size_t listed_bit_count_ = 0;
  std::vector<uint16_t> uncached_bits_;
  std::vector<SumCandidate> candidates_;
};

}  // namespace nearwell
