#include "base/status.h"

#include <absl/strings/escaping.h>

#include "base/text.h"

namespace nearwell {

Status AddContext(std::string_view context, const Status& status) {
  return SetErrorDetails(Error(status.code(), "{}: {}", context, GetStatusMessage(status)),
                         GetErrorDetails(status));
}

Status WithReason(std::string_view reason, const Status& status) {
  ErrorDetails details = GetErrorDetails(status);
  details.reason = reason;
  return SetErrorDetails(status, details);
}

Status WithField(std::string_view name, const Status& status) {
  if (status.ok()) return status;
  ErrorDetails details = GetErrorDetails(status);
  if (details.description.empty()) details.description = GetStatusMessage(status);
  details.field = fmt::format("{}{}{}", name, details.field.empty() ? "" : ".", details.field);
  return SetErrorDetails(status, details);
}

Status WithElement(std::string_view list, size_t index, const Status& status,
                   std::optional<std::string_view> id) {
  const std::string element = fmt::format("{}[{}]", list, index);
  ErrorDetails details = GetErrorDetails(WithField(element, status));
  details.description = GetStatusMessage(status);
  details.index = index;
  if (id) details.id = *id;
  return AddContext(id ? fmt::format("{} (id {})", element, Quote(*id)) : element,
                    SetErrorDetails(status, details));
}

Status BusyError(std::string_view cause) {
  constexpr std::chrono::milliseconds kRetryDelay{50};
  return SetErrorDetails(
      Error(StatusCode::kResourceExhausted, "the server is busy: {}; try again later", cause),
      {.reason = std::string(reason::kServerBusy), .retry_delay = kRetryDelay});
}

Status TooLargeError(std::string_view message) {
  return WithReason(reason::kRequestTooLarge, Error(StatusCode::kResourceExhausted, "{}", message));
}

Status MalformedError(std::string_view description) {
  return Error(StatusCode::kDataLoss, "the stored {} is malformed", description);
}

std::string Quote(std::string_view text) {
  // gRPC replaces a status message that is longer than 8 KB.
  constexpr size_t kMaxBytes = 100;
  return fmt::format("\"{}\"", absl::Utf8SafeCEscape(TruncateUtf8(text, kMaxBytes)));
}

}  // namespace nearwell
