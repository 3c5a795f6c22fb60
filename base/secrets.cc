#include "base/secrets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <sstream>

namespace nearwell {

StatusOr<std::string> ReadSecretFile(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, path.string());
  std::ostringstream text;
  if (!(text << file.rdbuf()))
    return InvalidArgument("{} is empty or is not a file", path.string());
  return std::move(text).str();
}

StatusOr<std::vector<Token>> ParseTokens(std::string_view source, const std::string& text) {
  const auto has_only = [](std::string_view word, std::string_view punctuation) {
    return std::ranges::all_of(
        word, [&](char c) { return absl::ascii_isalnum(c) || punctuation.contains(c); });
  };
  std::vector<Token> tokens;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), absl::ByAnyChar("\r\n"),
                      absl::SkipWhitespace())) {
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t,"), absl::SkipWhitespace());
    // Accepts the token characters of RFC 6750. This also keeps a comment from being parsed as a
    // token.
    if (words.empty() || !has_only(words.front(), "-._~+/=") ||
        line.find(',') < line.find_first_of(" \t") ||
        !std::ranges::all_of(words | std::views::drop(1), [&](const std::string& pattern) {
          return has_only(pattern, "-._*");
        })) {
      return InvalidArgument(
          "{} must contain one token per line, consisting of ASCII letters, digits and -._~+/=, "
          "and "
          "optionally followed by collection names in which * is a wildcard",
          source);
    }
    tokens.push_back({words.front(), {words.begin() + 1, words.end()}});
  }
  if (tokens.empty()) {
    return InvalidArgument("{} contains no token; generate one with: openssl rand -hex 32", source);
  }
  return tokens;
}

StatusOr<std::vector<Token>> LoadTokens(const std::filesystem::path& file, const char* variable) {
  std::vector<Token> tokens;
  if (!file.empty()) {
    ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(file));
    ASSIGN_OR_RETURN(tokens, ParseTokens(file.string(), text));
  }
  if (const char* const text = std::getenv(variable)) {
    ASSIGN_OR_RETURN(const std::vector<Token> environment_tokens, ParseTokens(variable, text));
    tokens.append_range(environment_tokens);
  }
  return tokens;
}

}  // namespace nearwell
