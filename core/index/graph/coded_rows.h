// The rows of a graph of vectors. A row has a node's CodedEdges and then its own fine sketch, so
// that a visit reads one run of memory.
#pragma once

#include <algorithm>

#include "core/index/graph/edge_kernels.h"
#include "core/index/index_type.h"
#include "core/space/vector/sketch.h"

namespace nearwell {

struct RowFormat {
  size_t width;       // The number of coordinates in a code.
  size_t edge_bytes;  // The offset of the fine sketch.
  size_t row_bytes;

  static RowFormat Create(size_t dimension) {
    // Further coordinates would cost more memory traffic than their precision saves.
    constexpr size_t kMaxWidth = 384;
    const size_t width = std::min(RoundUp(dimension, kCodeWidthStep), kMaxWidth);
    const size_t edge_bytes = CodedEdges::GetBytes(width);
    return {width, edge_bytes, RoundUp(edge_bytes + FineSketchBytes(dimension), kCacheLineBytes)};
  }
};

// Writes the coordinates in which `point` is coded. Any beyond the size of `coordinates` are first
// added to earlier ones with random signs, which keeps dot products in expectation.
void ToCodeCoordinates(std::span<const float> point, std::span<float> coordinates);

// Writes a column of rows, and then an array of CodedEdges from the origin to the entry points.
Status WriteCodedRows(const IndexInput& input, ByteWriter& directory);

}  // namespace nearwell
