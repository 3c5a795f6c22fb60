// The files that the build puts into the server.
#pragma once

#include <optional>
#include <string_view>

namespace nearwell {

struct StaticFile {
  std::string_view content_type;
  std::string_view content;
};

// Returns the file of the console at the URL path `path`, if there is one.
std::optional<StaticFile> FindConsoleFile(std::string_view path);

// Returns a serialized FileDescriptorSet with the comments of the protos. Its last file is the API.
std::string_view GetApiDescriptorSet();

}  // namespace nearwell
