#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/search/segment.h"

namespace nearwell {

// Returns the live item of `segments` with each of `ids`, or nullopt. It uses no index but theirs.
StatusOr<std::vector<std::optional<ItemRef>>> FindByIds(std::span<const SegmentView> segments,
                                                        std::span<const std::string_view> ids);

}  // namespace nearwell
