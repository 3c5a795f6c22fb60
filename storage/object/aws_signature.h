// AWS Signature Version 4 for S3. libcurl has its own, but version 8.14 miscalculates it for a
// query that contains "%2B", as Amazon's continuation tokens do.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "storage/object/aws_config.h"

namespace nearwell {

// The names are in lower case.
using HttpHeaders = std::map<std::string, std::string>;

// Returns `headers` together with those that authenticate a request now. The signature covers every
// header but not the body, which a content-md5 header protects without a second hash. `url` must be
// in canonical form.
HttpHeaders SignRequest(std::string_view method, std::string_view url, HttpHeaders headers,
                        std::string_view region, const AwsCredentials& credentials);

}  // namespace nearwell
