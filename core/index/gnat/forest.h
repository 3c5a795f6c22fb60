// The stored form of GNATs. A subtree's blocks are consecutive, with its centres first. Each inner
// node also has a page extent that holds its children's id ranges, followed by its range table.
#pragma once

#include "core/index/gnat/tree.h"

namespace nearwell {

Layout StoreForest(std::span<const GnatNode> trees, const Index::Parameters& parameters,
                   const IndexInput& input);

StatusOr<std::unique_ptr<const Index>> OpenForest(const StoredIndex& stored, std::string_view name);

}  // namespace nearwell
