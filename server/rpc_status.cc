#include "server/rpc_status.h"

#include <google/protobuf/util/time_util.h>

#include "base/limits.h"
#include "base/text.h"
#include "google/rpc/error_details.pb.h"

namespace nearwell {

google::rpc::Status ToRpcStatus(const Status& status) {
  // gRPC clients replace trailers larger than 8 KiB with an error. The trailers contain the message
  // three times, once percent-encoded.
  constexpr size_t kMaxMessageBytes = 1000;
  const ErrorDetails details = GetErrorDetails(status);
  google::rpc::Status encoded;
  encoded.set_code(status.raw_code());
  encoded.set_message(TruncateUtf8(GetStatusMessage(status), kMaxMessageBytes));

  google::rpc::ErrorInfo info;
  info.set_domain("nearwell");
  info.set_reason(details.reason.empty() ? absl::StatusCodeToString(status.code())
                                         : details.reason);
  auto& metadata = *info.mutable_metadata();
  if (details.index) metadata["index"] = std::to_string(*details.index);
  if (!details.id.empty()) metadata["id"] = TruncateUtf8(details.id, limits::kIdBytes);
  encoded.add_details()->PackFrom(info);

  if (!details.field.empty()) {
    google::rpc::BadRequest bad_request;
    auto& violation = *bad_request.add_field_violations();
    violation.set_field(details.field);
    violation.set_description(TruncateUtf8(details.description, kMaxMessageBytes));
    encoded.add_details()->PackFrom(bad_request);
  }
  if (details.retry_delay) {
    google::rpc::RetryInfo retry;
    *retry.mutable_retry_delay() =
        google::protobuf::util::TimeUtil::MillisecondsToDuration(details.retry_delay->count());
    encoded.add_details()->PackFrom(retry);
  }
  return encoded;
}

grpc::Status ToGrpc(const Status& status) {
  if (status.ok()) return {};
  const google::rpc::Status encoded = ToRpcStatus(status);
  return {static_cast<grpc::StatusCode>(status.code()), encoded.message(),
          encoded.SerializeAsString()};
}

}  // namespace nearwell
