// The `inverted` index of a SparseDotQuantizer.
#pragma once

#include "core/index/index_type.h"

namespace nearwell {

StatusOr<Layout> BuildSparseDotIndex(const IndexInput& input);
StatusOr<std::unique_ptr<const Index>> OpenSparseDotIndex(const StoredIndex& stored);

}  // namespace nearwell
