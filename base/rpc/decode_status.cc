// The details are decoded by field number. Generated classes for google.rpc would clash with those
// of any Google Cloud library that is linked into the same program.
#include "base/rpc/decode_status.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/time_util.h>

#include <vector>

namespace nearwell {
namespace {

// Returns every value of the length-delimited field `number` in the encoded `message`.
std::vector<std::string> GetValues(const std::string& message, int number) {
  using google::protobuf::UnknownField;
  google::protobuf::UnknownFieldSet fields;
  std::vector<std::string> values;
  if (!fields.ParseFromString(message)) return values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  return values;
}

std::string GetValue(const std::string& message, int number) {
  const std::vector<std::string> values = GetValues(message, number);
  return values.empty() ? "" : values.front();
}

void DecodeErrorInfo(const std::string& info, ErrorDetails& details) {
  details.reason = GetValue(info, /*reason*/ 1);
  for (const std::string& entry : GetValues(info, /*metadata*/ 3)) {
    const std::string key = GetValue(entry, /*key*/ 1);
    const std::string value = GetValue(entry, /*value*/ 2);
    if (key == "id") details.id = value;
    if (size_t index = 0; key == "index" && absl::SimpleAtoi(value, &index)) details.index = index;
  }
}

void DecodeBadRequest(const std::string& bad_request, ErrorDetails& details) {
  const std::string violation = GetValue(bad_request, /*field_violations*/ 1);
  details.field = GetValue(violation, /*field*/ 1);
  details.description = GetValue(violation, /*description*/ 2);
}

void DecodeRetryInfo(const std::string& retry, ErrorDetails& details) {
  google::protobuf::Duration delay;
  if (!delay.ParseFromString(GetValue(retry, /*retry_delay*/ 1))) return;
  details.retry_delay.emplace(google::protobuf::util::TimeUtil::DurationToMilliseconds(delay));
}

}  // namespace

Status FromGrpc(const grpc::Status& status) {
  if (status.ok()) return OkStatus();
  ErrorDetails details;
  for (const std::string& any : GetValues(status.error_details(), /*details*/ 3)) {
    const std::string type_url = GetValue(any, /*type_url*/ 1);
    const std::string value = GetValue(any, /*value*/ 2);
    if (type_url.ends_with("/google.rpc.ErrorInfo")) DecodeErrorInfo(value, details);
    if (type_url.ends_with("/google.rpc.BadRequest")) DecodeBadRequest(value, details);
    if (type_url.ends_with("/google.rpc.RetryInfo")) DecodeRetryInfo(value, details);
  }
  return SetErrorDetails({static_cast<StatusCode>(status.error_code()), status.error_message()},
                         details);
}

}  // namespace nearwell
