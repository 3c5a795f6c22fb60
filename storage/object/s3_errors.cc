#include "storage/object/s3_errors.h"

#include <algorithm>
#include <initializer_list>

namespace nearwell {
namespace {

StatusCode ClassifyS3Error(long http_status, std::string_view code) {
  const auto is_any_of = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::contains(codes, code);
  };
  if (code == "NoSuchKey") return StatusCode::kNotFound;
  if (code == "NoSuchUpload") return StatusCode::kAborted;
  if (http_status == 416) return StatusCode::kDataLoss;
  // BadDigest and IncompleteBody mean that the body was corrupted in transit.
  if ((http_status >= 500 && http_status != 501) || http_status == 408 || http_status == 429 ||
      is_any_of({"BadDigest", "IncompleteBody", "InternalError", "OperationAborted",
                 "RequestTimeout", "ServiceUnavailable", "SlowDown"})) {
    return StatusCode::kUnavailable;
  }
  if (http_status == 401 || http_status == 403 ||
      is_any_of({"AccessDenied", "ExpiredToken", "InvalidToken", "InvalidTokenId"})) {
    return StatusCode::kPermissionDenied;
  }
  // A failure after the status line was sent is the store's, unless it rejects the request.
  if (http_status == 200 &&
      !is_any_of({"EntityTooSmall", "InvalidPart", "InvalidPartOrder", "NoSuchBucket"})) {
    return StatusCode::kUnavailable;
  }
  return StatusCode::kFailedPrecondition;
}

}  // namespace

Status ConvertS3Error(long http_status, pugi::xml_node error) {
  const std::string_view code = error.child_value("Code");
  std::string message = fmt::format("HTTP status {}", http_status);
  if (!code.empty()) {
    message += fmt::format(", {}: {}", code, error.child_value("Message"));
  } else if (http_status == 200) {
    message += " without the expected XML document";
  }
  return {ClassifyS3Error(http_status, code), message};
}

}  // namespace nearwell
