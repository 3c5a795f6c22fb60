#include "core/space/content_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "base/bytes.h"

namespace nearwell {

ContentHash HashBytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

ContentHash HashVector(std::span<const float> vector) {
  thread_local std::vector<float> values;
  values.resize(vector.size());
  std::ranges::transform(vector, values.begin(), [](float value) { return value + 0.0F; });
  return HashBytes(AsBytes(values));
}

}  // namespace nearwell
