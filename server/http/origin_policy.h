#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/status.h"

struct ssl_ctx_st;

namespace nearwell {

// Refuses the requests that a page of another site could make a browser send. Such a page either
// has another origin than the server, or has pointed its own name at the server's address.
class OriginPolicy {
 public:
  // Allows IP addresses, localhost, `bound_host`, the comma-separated `other_hosts`, and the names
  // in the certificate of `tls`, which may be null.
  static StatusOr<OriginPolicy> Create(const std::string& bound_host,
                                       const std::string& other_hosts,
                                       std::shared_ptr<ssl_ctx_st> tls);

  // Takes the values of the headers Host and Origin. Only a browser sends the latter.
  Status Check(std::string_view host, std::string_view origin) const;

 private:
  bool IsOwnName(const std::string& name) const;

  std::vector<std::string> names_;  // In lower case.
  std::shared_ptr<ssl_ctx_st> tls_;
};

}  // namespace nearwell
