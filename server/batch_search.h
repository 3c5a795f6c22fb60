#pragma once

#include "server/backend.h"

namespace nearwell {

// Handles a SearchBatch call. An invalid query fails the call after earlier queries are answered.
Status HandleSearchBatch(Call& call, Backend& backend);

}  // namespace nearwell
