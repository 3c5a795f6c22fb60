#include "storage/private_directory.h"

#include <spdlog/spdlog.h>

namespace nearwell {

namespace fs = std::filesystem;

Status CreatePrivateDirectory(const fs::path& directory) {
  std::error_code error;
  if (create_directories(directory, error)) RestrictToOwner(directory);
  return error ? absl::FailedPreconditionError(error.message()) : OkStatus();
}

void RestrictToOwner(const fs::path& path) {
  std::error_code error;
  if (!exists(path, error)) return;
  permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, error);
  if (error)
    spdlog::warn("cannot restrict the permissions of {} to its owner: {}", path.string(),
                 error.message());
}

}  // namespace nearwell
