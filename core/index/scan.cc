#include <limits>

#include "core/index/index_type.h"
#include "core/runtime/sampling.h"

namespace nearwell {
namespace {

class ScanIndex final : public Index {
 public:
  explicit ScanIndex(uint32_t block_count) : block_count_(block_count) {}

  Status Expand(const Expansion& expansion) const override {
    // Unranked blocks are visited after other segments' ranked entries, which are known to be near
    // the query and so tighten the cutoff first.
    for (uint32_t block = 0; block < block_count_; ++block)
      expansion.Add(FrontierEntry::kUnranked, 0, block);
    return OkStatus();
  }

  bool ranks_entries() const override { return false; }
  bool shares_reads() const override { return true; }
  std::string_view name() const override { return kScanIndex.name; }

 private:
  uint32_t block_count_;
};

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  Layout layout;
  layout.AddBlocks(MakeIndexRange(input.objects.size()), input.quantizer);
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenIndex(const StoredIndex& stored) {
  return std::make_unique<ScanIndex>(stored.blocks);
}

}  // namespace

const IndexType kScanIndex = {.name = "scan",
                              .options = {},
                              .supports = AnyQuantizer,
                              .build = BuildIndex,
                              .open = OpenIndex,
                              .supports_non_metric = AnyQuantizer};

}  // namespace nearwell
