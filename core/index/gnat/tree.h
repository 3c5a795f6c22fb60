// The in-memory form of Brin's Geometric Near-neighbor Access Tree, used for building and tuning.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/index/index_type.h"

namespace nearwell {

struct GnatShape {
  size_t arity;
  size_t leaf_size;
};

struct GnatNode {
  std::vector<uint32_t> items;     // A leaf's items, or an inner node's centres.
  std::vector<GnatNode> children;  // One per centre, holding the items nearest to it.
  std::string ranges;              // From EncodeRanges().

  bool is_leaf() const { return children.empty(); }
};

// Builds a tree over `members`, which are indices into `input.objects`.
StatusOr<GnatNode> BuildGnat(const IndexInput& input, std::span<const uint32_t> members,
                             GnatShape shape);

}  // namespace nearwell
