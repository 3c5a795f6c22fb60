#pragma once

#include <vector>

#include "core/index/index_type.h"

namespace nearwell {

// A centre and its nearest items among those not assigned to earlier zones.
struct ZoneItems {
  uint32_t centre = 0;
  std::vector<uint32_t> members;  // Excludes the centre.
  double covering_radius = 0;
  double clearance = kInfinity;  // No item of a later zone is closer to the centre.
};

// Partitions `input.objects` into zones of `zone_size` items, in list order.
StatusOr<std::vector<ZoneItems>> PartitionIntoZones(const IndexInput& input, size_t zone_size,
                                                    bool random_centres);

}  // namespace nearwell
