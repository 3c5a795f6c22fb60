#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/secrets.h"
#include "server/collection_scope.h"

namespace nearwell {

// Authorizes calls by bearer token. If no token is configured, every call is allowed. Thread-safe.
class Access {
 public:
  struct Settings {
    std::vector<Token> tokens{};
    std::vector<Token> read_tokens{};
    bool no_auth = false;  // Allows other users and hosts to call without a token.
  };

  explicit Access(const Settings& settings);

  // Returns the policy for the connections of other users to a server that is_owner_only().
  static Access DenyAll();

  // Returns whether only the server's own user and root may connect under this policy.
  bool is_owner_only() const { return owner_only_; }

  // Returns INVALID_ARGUMENT if `settings` conflict, or if `host` is not a loopback address and
  // `settings` have neither a token nor `no_auth`.
  static Status CheckExposure(const Settings& settings, const std::string& host);

  // Returns the collections that a call with the header value `authorization` may use.
  StatusOr<const CollectionScope*> Check(std::string_view authorization, bool is_write) const;

 private:
  // Tokens are compared by SHA-256 digest, so the comparison time is independent of their length.
  using Digest = std::array<unsigned char, 32>;

  struct Grant {
    Digest digest;
    bool allows_writes;
    CollectionScope scope;
  };

  void AddGrant(const Token& token, bool allows_writes);

  std::vector<Grant> grants_;
  CollectionScope unlimited_scope_{{"*"}};
  bool owner_only_;
  bool deny_all_ = false;
};

}  // namespace nearwell
