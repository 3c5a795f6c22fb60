#pragma once

#include <filesystem>
#include <string>
#include <variant>

#include "server/server.h"

namespace nearwell {

struct Flags {
  Server::Settings server;
  std::string simd;
  std::filesystem::path token_file;
  std::filesystem::path read_token_file;
  std::filesystem::path salvage_to;

  // Parses `argv`, with the environment as the fallback for absent flags. Returns an exit code
  // instead if it has printed help, the version or an error.
  static std::variant<Flags, int> Parse(int argc, char** argv);
};

}  // namespace nearwell
