#pragma once

#include <pugixml.hpp>

#include "base/status.h"

namespace nearwell {

// Converts an <Error> element, which may be null, from a response with `http_status`.
//
//   UNAVAILABLE          A retry may succeed.
//   NOT_FOUND            The key does not exist, but the bucket does.
//   ABORTED              The multipart upload does not exist.
//   DATA_LOSS            The range starts after the end of the object.
//   PERMISSION_DENIED    The credentials are invalid or insufficient.
//   FAILED_PRECONDITION  Anything else, such as a missing bucket or a wrong region.
Status ConvertS3Error(long http_status, pugi::xml_node error);

}  // namespace nearwell
