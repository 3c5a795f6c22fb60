#include <algorithm>
#include <array>

#include "base/registered.h"
#include "core/index/index_type.h"

namespace nearwell {

std::span<const IndexType* const> GetIndexTypes() {
  static constexpr std::array kTypes = {
      NEARWELL_REGISTERED(IndexType, kScanIndex),
      NEARWELL_REGISTERED(IndexType, kVoronoiIndex),
      NEARWELL_REGISTERED(IndexType, kSignatureIndex),
      NEARWELL_REGISTERED(IndexType, kPopcountIndex),
      NEARWELL_REGISTERED(IndexType, kInvertedIndex),
      NEARWELL_REGISTERED(IndexType, kListOfClustersIndex),
      NEARWELL_REGISTERED(IndexType, kGnatIndex),
      NEARWELL_REGISTERED(IndexType, kSplitGnatIndex),
      NEARWELL_REGISTERED(IndexType, kGraphIndex),
  };
  return kTypes;
}

const IndexType* FindIndexType(std::string_view name) {
  const auto types = GetIndexTypes();
  const auto type = std::ranges::find(types, name, &IndexType::name);
  return type == types.end() ? nullptr : *type;
}

}  // namespace nearwell
