#include "storage/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace nearwell {

uint64_t ComputeChecksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace nearwell
