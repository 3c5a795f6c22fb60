#include "server/access.h"

#include <absl/strings/match.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/network.h"

namespace nearwell {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

Digest HashToken(std::string_view token) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

}  // namespace

Access::Access(const Settings& settings)
    : owner_only_(!settings.no_auth && settings.tokens.empty() && settings.read_tokens.empty()) {
  for (const Token& token : settings.tokens) AddGrant(token, /*allows_writes=*/true);
  for (const Token& token : settings.read_tokens) AddGrant(token, /*allows_writes=*/false);
}

// A token that is listed several times covers all of its patterns.
void Access::AddGrant(const Token& token, bool allows_writes) {
  const Digest digest = HashToken(token.secret);
  auto grant = std::ranges::find(grants_, digest, &Grant::digest);
  if (grant == grants_.end()) grant = grants_.insert(grant, {digest, allows_writes, {}});
  grant->scope.patterns.append_range(token.patterns.empty() ? unlimited_scope_.patterns
                                                            : token.patterns);
}

Access Access::DenyAll() {
  Access access({});
  access.deny_all_ = true;
  return access;
}

Status Access::CheckExposure(const Settings& settings, const std::string& host) {
  const bool has_tokens = !settings.tokens.empty() || !settings.read_tokens.empty();
  if (has_tokens && settings.no_auth)
    return InvalidArgument("tokens and --no-auth are mutually exclusive");
  if (std::ranges::find_first_of(settings.tokens, settings.read_tokens, {}, &Token::secret,
                                 &Token::secret) != settings.tokens.end()) {
    return InvalidArgument("a token is configured as both read-write and read-only");
  }
  if (has_tokens || settings.no_auth || IsLoopback(host)) return OkStatus();
  return InvalidArgument(
      "{} is not a loopback address, so anyone who reaches it could read and erase the data. Set "
      "NEARWELL_TOKEN (generate one with: openssl rand -hex 32) or --token-file, or pass --no-auth",
      Quote(host));
}

StatusOr<const CollectionScope*> Access::Check(std::string_view authorization,
                                               bool is_write) const {
  if (deny_all_) {
    return absl::UnauthenticatedError(
        "this server has no token, so only its own user and root may call it; for other users, "
        "start it with NEARWELL_TOKEN or --no-auth");
  }
  if (grants_.empty()) return &unlimited_scope_;
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, kScheme)) {
    return absl::UnauthenticatedError(
        "this server requires a token in the header `authorization: Bearer TOKEN`");
  }
  const Digest token_digest = HashToken(authorization.substr(kScheme.size()));
  const Grant* match = nullptr;
  for (const Grant& grant : grants_) {
    if (CRYPTO_memcmp(grant.digest.data(), token_digest.data(), token_digest.size()) == 0)
      match = &grant;
  }
  if (match == nullptr) return absl::UnauthenticatedError("the token is invalid");
  if (is_write && !match->allows_writes)
    return absl::PermissionDeniedError("the token is read-only");
  return &match->scope;
}

}  // namespace nearwell
