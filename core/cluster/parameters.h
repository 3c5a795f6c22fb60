#pragma once

// The requested clustering settings, and the automatic selection of those that are unset.

#include <optional>

#include "core/cluster/graph.h"
#include "core/cluster/vertices.h"

namespace nearwell {

struct ClusterSettings {
  std::optional<uint32_t> k{};
  std::optional<double> radius{};
  // Selects the radius automatically. If `k` and `radius` are both unset, true selects the range
  // graph, and false selects both k and the radius for a mutual graph.
  bool choose_radius = false;
  std::optional<uint32_t> min_size{};

  bool automatic() const { return choose_radius || (!k && !radius); }
};

struct ClusterParameters {
  Graph graph;
  uint32_t min_size = 0;  // Smaller components are outliers.
  // The intrinsic dimension, if it was used to select a parameter.
  std::optional<double> dimension;

  // `vertices` is needed only if the settings are automatic.
  static StatusOr<ClusterParameters> FromSettings(const ClusterSettings& settings,
                                                  uint64_t item_count, const Vertices* vertices,
                                                  const TaskContext& task);
};

}  // namespace nearwell
