#include "server/http/origin_policy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

namespace nearwell {
namespace {

std::string ToLowerCase(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

// Returns the host of `authority`, which is HOST or HOST:PORT.
std::string RemovePort(const std::string& authority) {
  return authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':'));
}

bool IsIpAddress(const std::string& host) {
  in6_addr address;
  if (!host.starts_with('[') || !host.ends_with(']'))
    return inet_pton(AF_INET, host.c_str(), &address) == 1;
  return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1;
}

}  // namespace

StatusOr<OriginPolicy> OriginPolicy::Create(const std::string& bound_host,
                                            const std::string& other_hosts,
                                            std::shared_ptr<SSL_CTX> tls) {
  OriginPolicy policy;
  policy.names_ = {"localhost", ToLowerCase(bound_host)};
  policy.tls_ = std::move(tls);
  for (const absl::string_view entry :
       absl::StrSplit(other_hosts, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    const std::string& name = policy.names_.emplace_back(absl::AsciiStrToLower(entry));
    if (name.find_first_of(":/*") != std::string::npos)
      return InvalidArgument(
          "--http-hosts has {}; expected a host name with no scheme, port or wildcard",
          Quote(name));
  }
  return policy;
}

bool OriginPolicy::IsOwnName(const std::string& name) const {
  return IsIpAddress(name) || std::ranges::contains(names_, name) ||
         // OpenSSL would take a leading dot as a wildcard.
         (tls_ && !name.empty() && !name.starts_with('.') &&
          X509_check_host(SSL_CTX_get0_certificate(tls_.get()), name.data(), name.size(), 0,
                          nullptr) == 1);
}

Status OriginPolicy::Check(std::string_view host, std::string_view origin) const {
  // A load balancer's health check may have no Host, but a browser always sends it.
  if (host.empty() && origin.empty()) return OkStatus();
  const std::string authority = ToLowerCase(host);
  if (!IsOwnName(RemovePort(authority))) {
    return Error(
        StatusCode::kPermissionDenied,
        "the header Host is {}, which is no known name of this server; add it to --http-hosts",
        Quote(host));
  }
  // A proxy in front of a plaintext server may have added TLS.
  const std::string site = ToLowerCase(origin);
  if (site.empty() || site == "https://" + authority || (!tls_ && site == "http://" + authority))
    return OkStatus();
  return Error(
      StatusCode::kPermissionDenied,
      "the header Origin is {} and Host is {}; a page of another site may not call this server",
      Quote(origin), Quote(host));
}

}  // namespace nearwell
