// Errors: formatted absl::Status constructors, and the two macros that propagate them.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error_details.h"

namespace nearwell {

using absl::OkStatus;
using absl::Status;
using absl::StatusCode;
using absl::StatusOr;

template <typename... Args>
Status Error(StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Status InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return Error(StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

inline std::string_view GetStatusMessage(const Status& status) {
  return {status.message().data(), status.message().size()};
}

// Returns `status` with the message "<context>: <message>" and the same details.
Status AddContext(std::string_view context, const Status& status);

// Returns `status` with ErrorDetails::reason set to one of the constants in `reason`.
Status WithReason(std::string_view reason, const Status& status);

// Attributes `status` to the request field `name`, which encloses any field already recorded. The
// message is unchanged.
Status WithField(std::string_view name, const Status& status);

// Attributes `status` to `list[index]` in both its details and its message. `id` is the id of that
// element, if it is an item.
Status WithElement(std::string_view list, size_t index, const Status& status,
                   std::optional<std::string_view> id = std::nullopt);

// Returns the error for a call that was refused without effect, and that its client may retry.
Status BusyError(std::string_view cause);

// Returns the error for a request that exceeds a limit as a whole, and must be split.
Status TooLargeError(std::string_view message);

// Returns the error for stored bytes that cannot be decoded as a `description`.
Status MalformedError(std::string_view description);

// Returns the result of `operation`, or an INTERNAL error if it throws, as when memory runs out.
template <typename Operation>
Status CatchExceptions(Operation operation) {
  try {
    return operation();
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

// Returns `text` quoted, escaped and truncated at a character boundary, for use in an error
// message.
std::string Quote(std::string_view text);

}  // namespace nearwell

#define NEARWELL_PASTE(a, b) a##b
#define NEARWELL_UNIQUE(name, number) NEARWELL_PASTE(name, number)

#define NEARWELL_RETURN_IF_ERROR(status, expression)                       \
  do {                                                                     \
    if (::absl::Status status = (expression); !status.ok()) return status; \
  } while (false)
#define RETURN_IF_ERROR(expression) \
  NEARWELL_RETURN_IF_ERROR(NEARWELL_UNIQUE(status_, __COUNTER__), expression)

#define NEARWELL_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)
#define ASSIGN_OR_RETURN(target, expression) \
  NEARWELL_ASSIGN_OR_RETURN(NEARWELL_UNIQUE(result_, __COUNTER__), target, expression)
