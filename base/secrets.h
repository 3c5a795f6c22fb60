// Loads tokens, keys and certificates for both the server and the client.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/status.h"

namespace nearwell {

struct Token {
  std::string secret;
  // The names of the collections that it covers, in which `*` is a wildcard. If empty, it covers
  // all.
  std::vector<std::string> patterns{};
};

StatusOr<std::string> ReadSecretFile(const std::filesystem::path& path);

// Parses one or more tokens from `text`, one per line, each followed by any patterns. Errors name
// `source` and never include a token.
StatusOr<std::vector<Token>> ParseTokens(std::string_view source, const std::string& text);

// Returns the tokens in `file`, unless that path is empty, followed by the tokens in the
// environment variable `variable`, if it is set.
StatusOr<std::vector<Token>> LoadTokens(const std::filesystem::path& file, const char* variable);

}  // namespace nearwell
