// Converts what data directory format 1 stored. Its records are valid in format 2 as they are.
#pragma once

#include <string>
#include <string_view>

#include "storage/store.h"

namespace nearwell {

// Returns `config`, which may be of any format, in the current one.
StatusOr<std::string> UpgradeConfig(std::string_view config);

// Converts the config and the manifest of `collection`, which must be of format 1. Its segments
// are rebuilt when it is next opened.
Status UpgradeCollection(StoredCollection& collection);

}  // namespace nearwell
