#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"

namespace nearwell {

// The parameters are sorted, as Signature Version 4 requires.
using S3Query = std::map<std::string, std::string>;

// Rejects a key that is empty, or that libcurl or the store would normalize to another key.
Status ValidateKey(std::string_view key);

// Maps the keys under one prefix of a bucket to HTTP URLs.
struct S3Location {
  std::string bucket;
  std::string prefix;  // Empty, or ends with a slash.
  std::string host;
  std::string origin;       // SCHEME://HOST[:PORT]
  std::string bucket_path;  // Empty if `host` names the bucket.

  // Parses `url`, which is s3://BUCKET[/PREFIX]. An `endpoint` is addressed in path style, and an
  // empty one selects Amazon S3 in `region`.
  static StatusOr<S3Location> Parse(std::string_view url, const std::string& endpoint,
                                    const std::string& region);

  // Returns the URL of `key`, or of the bucket if `key` is empty. It is in the canonical form that
  // SignRequest() requires.
  std::string FormatUrl(std::string_view key, const S3Query& query = {}) const;
};

}  // namespace nearwell
