#pragma once

// Summarises how clusters split as k or the radius decreases.

#include <optional>
#include <span>
#include <vector>

#include "core/cluster/graph.h"
#include "core/cluster/linkage.h"

namespace nearwell {

struct Level {
  double height = 0;  // k in a mutual graph, and otherwise the radius.
  uint32_t clusters = 0;
  uint32_t outliers = 0;  // The number of items in components smaller than `min_size`.
  uint32_t largest = 0;   // The number of items in the largest component.
};

struct Hierarchy {
  // In ascending order up to the graph's own height: every k, or about 25 radii at which components
  // merge.
  std::vector<Level> levels;
  // If one cluster holds most of the items, this is the highest level at which it has lost half of
  // them, or a twentieth as one component.
  std::optional<Level> split;

  // `item_counts` holds the number of items that each node represents.
  static Hierarchy Create(Linkage& linkage, Graph graph, std::span<const uint32_t> item_counts,
                          uint32_t min_size);
};

}  // namespace nearwell
