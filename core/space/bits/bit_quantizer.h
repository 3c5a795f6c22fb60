// Sketches of fingerprints.
//
// Blocks are bit-sliced, so a query reads only the columns of its own set bits. If memory is short,
// a long, sparse fingerprint is first folded by XORing its words into fewer words. Folding never
// increases the number of differing bits, and both metrics are monotonic in that number.
//
// Block layout: a BitBlock::Header, padded to one cache line; the columns of SlicedSketches, then
// one cache line of padding; and the weight (number of set bits) of each fingerprint.
#pragma once

#include <vector>

#include "core/space/bits/bit_kernels.h"
#include "core/space/space.h"

namespace nearwell {

enum class BitMetric : uint8_t { kHamming, kJaccard };

// Returns the distance between two fingerprints that differ in `differences` bits and whose weights
// total `weight_sum`.
inline double BitDistance(BitMetric metric, uint32_t differences, uint32_t weight_sum) {
  if (metric == BitMetric::kHamming || differences == 0) return differences;
  return 2.0 * differences / (weight_sum + differences);  // The union is half the denominator.
}

// A view of a result of BitQuantizer::EncodeBlock().
struct BitBlock {
  struct Header {
    uint32_t max_weight;
    uint32_t max_sketch_weight;
    uint32_t sketch_bit_count;
    uint32_t deficit_bit_count;
  };

  explicit BitBlock(const Block& block);

  SlicedSketches sketches;
  // Those of the fingerprints, which exceed those of folded sketches.
  std::span<const uint32_t> weights;
  uint32_t max_weight;
};

class BitQuantizer final : public Quantizer {
 public:
  struct Shape {
    uint32_t bytes;  // Fingerprint length.
    uint32_t words;  // Sketch length in 64-bit words.
  };

  BitQuantizer(BitMetric metric, Shape shape) : metric_(metric), shape_(shape) {}

  BitMetric metric() const { return metric_; }
  bool folds() const { return shape_.words * sizeof(uint64_t) < shape_.bytes; }
  std::vector<uint64_t> Fold(std::string_view bits) const;

  uint32_t block_slots() const override;
  std::string EncodeBlock(Objects objects, std::span<std::string> details) const override;
  std::unique_ptr<Scorer> NewScorer() const override;
  std::string Serialize() const override { return std::string(AsBytes(std::span(&shape_, 1))); }

 private:
  BitMetric metric_;
  Shape shape_;
};

}  // namespace nearwell
