// The machine-readable part of an error. It travels as payloads of an absl::Status within a
// process, and as google.rpc.Status details between processes.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace nearwell {

// The values of ErrorDetails::reason. docs/api.md describes each. Any other error from the server
// has the name of its status code as its reason.
namespace reason {
inline constexpr std::string_view kClusterChanged = "CLUSTER_CHANGED";
inline constexpr std::string_view kCollectionCorrupted = "COLLECTION_CORRUPTED";
inline constexpr std::string_view kCollectionExists = "COLLECTION_EXISTS";
inline constexpr std::string_view kCollectionNotFound = "COLLECTION_NOT_FOUND";
inline constexpr std::string_view kConditionFailed = "CONDITION_FAILED";
inline constexpr std::string_view kDimensionMismatch = "DIMENSION_MISMATCH";
inline constexpr std::string_view kDiskFull = "DISK_FULL";
inline constexpr std::string_view kInvalidBits = "INVALID_BITS";
inline constexpr std::string_view kItemExists = "ITEM_EXISTS";
inline constexpr std::string_view kItemNotFound = "ITEM_NOT_FOUND";
inline constexpr std::string_view kObjectKindMismatch = "OBJECT_KIND_MISMATCH";
inline constexpr std::string_view kOutcomeUnknown = "OUTCOME_UNKNOWN";
inline constexpr std::string_view kPageTokenExpired = "PAGE_TOKEN_EXPIRED";
inline constexpr std::string_view kRequestTooLarge = "REQUEST_TOO_LARGE";
inline constexpr std::string_view kServerBusy = "SERVER_BUSY";
}  // namespace reason

struct ErrorDetails {
  // Empty if the error did not come from the server, such as a connection failure.
  std::string reason{};
  // The path of the offending field in the request, such as `items[3].vector`, or empty.
  std::string field{};
  // The cause without its location. It is set whenever `field` is.
  std::string description{};
  // The index of the offending element of `items`, `ids`, `queries` or `words`. For `queries` it
  // counts across all requests of the call.
  std::optional<size_t> index{};
  // The id of the offending item, or empty.
  std::string id{};
  // Set if the call had no effect and may be sent again after this delay.
  std::optional<std::chrono::milliseconds> retry_delay{};
};

ErrorDetails GetErrorDetails(const absl::Status& status);

// Returns `status` with its details replaced. An OK status is returned unchanged.
absl::Status SetErrorDetails(absl::Status status, const ErrorDetails& details);

}  // namespace nearwell
