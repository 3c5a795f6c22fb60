#pragma once

#include <memory>

#include "core/index/index_type.h"

namespace nearwell {

// The stored edges of one field of a segment. Immutable.
class Graph {
 public:
  virtual ~Graph() = default;

  // Starts or resumes the walk of `traversal`.
  virtual Status Traverse(const Traversal& traversal) const = 0;
};

// One way to store and score the neighbours of a node.
struct GraphType {
  // `input.objects` is in slot order.
  Status (*write)(const IndexInput& input, ByteWriter& directory);
  StatusOr<std::unique_ptr<const Graph>> (*open)(ByteReader& directory, const StoredIndex& stored);
};

// The first is for the metrics of an EuclideanQuantizer, and the second for any other.
extern const GraphType kCodedGraph, kPlainGraph;

// Returns the entry point of rank `index`, out of `count`. Slots are in the order of another index,
// which puts similar items together, so even spacing covers every region.
inline uint32_t GetEntrySlot(size_t index, size_t count, size_t slot_count) {
  return static_cast<uint32_t>((2 * index + 1) * slot_count / (2 * count));
}

// Returns the cursor of `traversal`, which is replaced unless it is a `Walk`.
template <typename Walk>
Walk& GetWalk(const Traversal& traversal) {
  if (dynamic_cast<Walk*>(traversal.cursor.get()) == nullptr)
    traversal.cursor = std::make_unique<Walk>();
  return static_cast<Walk&>(*traversal.cursor);
}

}  // namespace nearwell
