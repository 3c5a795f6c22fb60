// Estimates the distances from a query to all neighbours of a node, from one bit per coordinate.
//
// Let x be the node, x + r a neighbour, and s the signs of r in randomly rotated coordinates. For a
// query q, <q - x, r> is about f <q - x, s> with f = |r|^2 / <r, s>, as in RaBitQ. So
//   |q - x - r|^2 is about |q - x|^2 + (|r|^2 + 2 f <x, s>) - 2 f <q, s>,
// in which only <q, s> is neither known nor stored. It is a sum of table lookups, one for each four
// coordinates, and a byte shuffle makes sixteen of those at once. An estimate proves nothing.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/index/graph/edges.h"

namespace nearwell {

// The number of coordinates in a code is a multiple of this.
inline constexpr size_t kCodeWidthStep = 32;

// The start of a node's row. The sign bits follow it.
struct CodedEdges {
  std::array<uint32_t, kDegree> targets;
  std::array<float, kDegree> offsets;  // |r|^2 + 2 f <x, s>
  std::array<float, kDegree> factors;  // 2 f

  static constexpr size_t GetBytes(size_t width) {
    return sizeof(CodedEdges) + kDegree * width / 8;
  }
};

// Stores `edge`, from `source` to `target`, at `index` of `edges`. Its sign bits must be zero.
void EncodeEdge(std::span<const float> source, const float* target, Edge edge, size_t index,
                CodedEdges& edges);

// Writes four bytes of `table` for each coordinate of `query`, and returns the table's step.
float BuildSignTable(std::span<const float> query, uint8_t* table);

// Writes the estimated squared distance to each target of `edges`, whose source is at
// `squared_distance`. Returns a mask of the estimates that are at most `limit`. Between its
// steps, it prefetches as many bytes from `next` as `table` has.
uint32_t EstimateTargets(const CodedEdges& edges, std::span<const uint8_t> table, float step,
                         float squared_distance, float limit, const char* next,
                         std::array<float, kDegree>& estimates);

}  // namespace nearwell
