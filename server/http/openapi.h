#pragma once

#include <string>

namespace nearwell {

// Returns the OpenAPI 3.1 document of the service in the last file of `descriptor_set`, which is a
// serialized FileDescriptorSet that includes its imports and google.rpc.Status. The comments of the
// proto become descriptions.
std::string GenerateOpenApiDocument(std::string_view descriptor_set);

}  // namespace nearwell
