// Sorts fingerprints by weight (popcount). The difference between two weights is a lower bound on
// the number of differing bits.
#include <algorithm>

#include "core/index/index_type.h"
#include "core/runtime/sampling.h"
#include "core/space/bits/bit_scorer.h"

namespace nearwell {

extern const IndexType kPopcountIndex;

namespace {

struct WeightRange {
  uint32_t min_weight;
  uint32_t max_weight;
};

class PopcountIndex final : public Index {
 public:
  PopcountIndex(BitMetric metric, std::vector<WeightRange> blocks)
      : metric_(metric), blocks_(std::move(blocks)) {}

  Status Expand(const Expansion& expansion) const override {
    const uint32_t weight =
        static_cast<const BitScorer&>(expansion.scorer).weight(expansion.context.query);
    for (uint32_t block = 0; block < blocks_.size(); ++block) {
      const uint32_t nearest_weight =
          std::clamp(weight, blocks_[block].min_weight, blocks_[block].max_weight);
      const float bound = FloorToFloat(
          BitDistance(metric_, std::max(weight, nearest_weight) - std::min(weight, nearest_weight),
                      weight + nearest_weight));
      expansion.Add(bound, bound, block);
    }
    return OkStatus();
  }

  bool shares_reads() const override { return true; }
  std::string_view name() const override { return kPopcountIndex.name; }

 private:
  BitMetric metric_;
  std::vector<WeightRange> blocks_;
};

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  std::vector<uint32_t> weights;
  for (const std::string_view bits : input.objects) weights.push_back(CountBits(bits));
  std::vector<uint32_t> order = MakeIndexRange(weights.size());
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return weights[i]; });
  Layout layout;
  layout.AddBlocks(order, input.quantizer);
  std::vector<WeightRange> blocks;
  for (size_t slot = 0; const uint32_t size : layout.block_sizes) {
    blocks.push_back({weights[order[slot]], weights[order[slot + size - 1]]});
    slot += size;
  }
  ByteWriter directory;
  directory.PutArray(blocks);
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenIndex(const StoredIndex& stored) {
  ByteReader reader(stored.directory);
  std::vector<WeightRange> blocks = reader.GetArray<WeightRange>();
  RETURN_IF_ERROR(reader.Finish("popcount index", blocks.size() == stored.blocks));
  return std::make_unique<PopcountIndex>(
      static_cast<const BitQuantizer&>(stored.quantizer).metric(), std::move(blocks));
}

}  // namespace

const IndexType kPopcountIndex = {.name = "popcount",
                                  .options = {},
                                  .supports = QuantizerIs<BitQuantizer>,
                                  .build = BuildIndex,
                                  .open = OpenIndex};

}  // namespace nearwell
