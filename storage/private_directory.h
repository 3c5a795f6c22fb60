#pragma once

#include <filesystem>

#include "base/status.h"

namespace nearwell {

// Creates `directory` with mode 0700 if it does not exist, so that local users cannot bypass
// authentication by reading its files. An existing directory keeps its mode.
Status CreatePrivateDirectory(const std::filesystem::path& directory);

// Removes the group's and others' access to `path`, if it exists. A failure is logged.
void RestrictToOwner(const std::filesystem::path& path);

}  // namespace nearwell
