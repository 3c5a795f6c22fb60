#include "base/error_details.h"

#include <absl/strings/cord.h>
#include <absl/strings/numbers.h>

namespace nearwell {
namespace {

constexpr const char* kReasonKey = "nearwell/reason";
constexpr const char* kFieldKey = "nearwell/field";
constexpr const char* kDescriptionKey = "nearwell/description";
constexpr const char* kIndexKey = "nearwell/index";
constexpr const char* kIdKey = "nearwell/id";
constexpr const char* kRetryDelayKey = "nearwell/retry_delay_ms";

}  // namespace

ErrorDetails GetErrorDetails(const absl::Status& status) {
  const auto get_payload = [&](const char* key) {
    return std::string(status.GetPayload(key).value_or(absl::Cord()));
  };
  ErrorDetails details = {.reason = get_payload(kReasonKey),
                          .field = get_payload(kFieldKey),
                          .description = get_payload(kDescriptionKey),
                          .id = get_payload(kIdKey)};
  if (size_t index = 0; absl::SimpleAtoi(get_payload(kIndexKey), &index)) details.index = index;
  if (int64_t delay_ms = 0; absl::SimpleAtoi(get_payload(kRetryDelayKey), &delay_ms)) {
    details.retry_delay.emplace(delay_ms);
  }
  return details;
}

absl::Status SetErrorDetails(absl::Status status, const ErrorDetails& details) {
  const auto set_payload = [&](const char* key, const std::string& value) {
    status.ErasePayload(key);
    if (!value.empty()) status.SetPayload(key, absl::Cord(value));
  };
  set_payload(kReasonKey, details.reason);
  set_payload(kFieldKey, details.field);
  set_payload(kDescriptionKey, details.description);
  set_payload(kIndexKey, details.index ? std::to_string(*details.index) : "");
  set_payload(kIdKey, details.id);
  set_payload(kRetryDelayKey,
              details.retry_delay ? std::to_string(details.retry_delay->count()) : "");
  return status;
}

}  // namespace nearwell
