#include "core/index/inverted/weight_codebook.h"

#include <algorithm>
#include <ranges>

#include "core/runtime/sampling.h"
#include "core/space/sparse/sparse_vector.h"

namespace nearwell {

WeightCodebook::Encoder::Encoder(const WeightCodebook& codebook) {
  for (uint8_t code = 0; const double weight : codebook.weights_)
    codes_[std::bit_cast<uint64_t>(weight)] = ++code;
}

WeightCodebook WeightCodebook::Train(Objects documents) {
  constexpr size_t kSampleSize = 2048;
  absl::flat_hash_map<double, size_t> counts;
  for (const uint32_t index : SampleIndices(documents.size(), kSampleSize)) {
    for (const WeightedTerm& entry : AsSpan<WeightedTerm>(documents[index]))
      ++counts[double{entry.weight}];
  }
  std::vector<std::pair<size_t, double>> weights_by_count;
  for (const auto& [weight, count] : counts) weights_by_count.emplace_back(count, weight);
  std::ranges::sort(weights_by_count, std::greater<>());
  WeightCodebook codebook;
  codebook.weights_.assign_range(weights_by_count | std::views::values |
                                 std::views::take(kEscapeCode - 1));
  return codebook;
}

WeightCodebook WeightCodebook::Read(ByteReader& directory) {
  WeightCodebook codebook;
  codebook.weights_ = directory.GetArray<double>();
  return codebook;
}

}  // namespace nearwell
