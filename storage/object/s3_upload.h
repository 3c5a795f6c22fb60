#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace nearwell {

class S3Transport;

// Returns `size` bytes of an object from `offset`, either in place or in `buffer`. Several threads
// call it at once, each with its own buffer.
using PartReader = absl::FunctionRef<StatusOr<std::string_view>(uint64_t offset, size_t size,
                                                                std::string& buffer)>;

// Returns the size that is nearest to `preferred_bytes` among those that S3's limits allow for the
// parts of an object of `object_bytes`.
uint64_t ChoosePartBytes(uint64_t object_bytes, uint64_t preferred_bytes);

// Uploads an object of `size` bytes, in one request if it fits in one part.
Status UploadObject(S3Transport& transport, std::string_view key, uint64_t size,
                    PartReader read_part);

}  // namespace nearwell
