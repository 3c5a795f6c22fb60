#include "core/index/index_type.h"

namespace nearwell {

void Layout::AddBlocks(std::span<const uint32_t> objects, const Quantizer& quantizer) {
  order.append_range(objects);
  for (size_t remaining = objects.size(); remaining > 0; remaining -= block_sizes.back()) {
    block_sizes.push_back(
        static_cast<uint32_t>(std::min<size_t>(remaining, quantizer.block_slots())));
  }
}

}  // namespace nearwell
