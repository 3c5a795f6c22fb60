#include "storage/etcd/errors.h"

#include <string_view>
#include <utility>

namespace nearwell::etcd {
namespace {

constexpr std::pair<std::string_view, StatusCode> kCodesByMessage[] = {
    {"invalid auth token", StatusCode::kUnauthenticated},
    {"revision of auth store is old", StatusCode::kUnauthenticated},
    {"revision in header is old", StatusCode::kUnauthenticated},
    {"user name is empty", StatusCode::kUnauthenticated},
    {"authentication failed", StatusCode::kPermissionDenied},
    {"permission denied", StatusCode::kPermissionDenied},
    {"too many requests", StatusCode::kUnavailable},
    {"not leader", StatusCode::kUnavailable},
    {"not supported for learner", StatusCode::kUnavailable},
    {"is a future revision", StatusCode::kInvalidArgument},
};

StatusCode ClassifyError(const grpc::Status& status) {
  const std::string message = status.error_message();
  for (const auto& [text, code] : kCodesByMessage) {
    if (message.contains(text)) return code;
  }
  switch (status.error_code()) {
    case grpc::CANCELLED:
    case grpc::DEADLINE_EXCEEDED:
    case grpc::INTERNAL:  // A stream was reset.
    case grpc::UNKNOWN:   // Errors of Raft, such as a dropped proposal, have no code.
      return StatusCode::kUnavailable;
    default:
      return static_cast<StatusCode>(status.error_code());
  }
}

}  // namespace

Status ConvertError(const grpc::Status& status) {
  return status.ok() ? OkStatus() : Status(ClassifyError(status), status.error_message());
}

}  // namespace nearwell::etcd
