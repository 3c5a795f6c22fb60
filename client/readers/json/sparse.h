#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace nearwell::cli {

// Returns the serialized v1::SparseVector that `text` spells, in any of these forms:
//   {"indices": [3, 7], "values": [0.5, 1]}
//   {"3": 0.5, "7": 1}
//   3:0.5 7:1
StatusOr<std::string> ParseSparseVector(std::string_view text);

}  // namespace nearwell::cli
