#include "server/http/embedded_files.h"

#include <span>

namespace nearwell {
namespace {

constexpr unsigned char kPage[] = {
#embed "console/index.html"
};
constexpr unsigned char kScript[] = {
#embed "console/console.js"
};
constexpr unsigned char kStyles[] = {
#embed "console/console.css"
};
constexpr unsigned char kIcon[] = {
#embed "console/favicon.svg"
};
constexpr unsigned char kDescriptors[] = {
#embed "documented_api.binpb"
};

std::string_view AsText(std::span<const unsigned char> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

std::optional<StaticFile> FindConsoleFile(std::string_view path) {
  if (path == "/") return StaticFile{"text/html; charset=utf-8", AsText(kPage)};
  if (path == "/console.js") return StaticFile{"text/javascript; charset=utf-8", AsText(kScript)};
  if (path == "/console.css") return StaticFile{"text/css; charset=utf-8", AsText(kStyles)};
  if (path == "/favicon.svg") return StaticFile{"image/svg+xml", AsText(kIcon)};
  return std::nullopt;
}

std::string_view GetApiDescriptorSet() { return AsText(kDescriptors); }

}  // namespace nearwell
