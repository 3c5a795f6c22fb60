#pragma once

#include "base/status.h"
#include "client/client.h"

namespace nearwell::cli {

// Returns a line of advice for a common error, or an empty string.
std::string GetHint(const Status& status, const Client& client, const std::string& address);

}  // namespace nearwell::cli
