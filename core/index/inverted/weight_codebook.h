#pragma once

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <vector>

#include "core/space/space.h"

namespace nearwell {

// One-byte codes for the most frequent weights of a segment's stored documents. Weights are counts
// or ratios of counts, so a few values cover nearly all. No weight has the code 0.
class WeightCodebook {
 public:
  class Encoder {
   public:
    explicit Encoder(const WeightCodebook& codebook);

    uint8_t Encode(double weight) const {
      const auto entry = codes_.find(std::bit_cast<uint64_t>(weight));
      return entry == codes_.end() ? kEscapeCode : entry->second;
    }

   private:
    absl::flat_hash_map<uint64_t, uint8_t> codes_;
  };

  // `documents` holds SparseVectors.
  static WeightCodebook Train(Objects documents);
  static WeightCodebook Read(ByteReader& directory);
  void Write(ByteWriter& directory) const { directory.PutArray(weights_); }

  bool empty() const { return weights_.empty(); }

  // Returns 0 if `code` is that of a weight which is not in the codebook.
  double Decode(uint8_t code) const {
    const size_t index = size_t{code} - 1;
    return index < weights_.size() ? weights_[index] : 0;
  }

 private:
  static constexpr uint8_t kEscapeCode = UINT8_MAX;

  std::vector<double> weights_;  // Indexed by code - 1.
};

}  // namespace nearwell
