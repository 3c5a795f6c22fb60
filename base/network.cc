#include "base/network.h"

#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

namespace nearwell {
namespace {

bool IsLoopbackAddress(const sockaddr_storage& address) {
  if (address.ss_family == AF_INET) {
    const in_addr& ip = reinterpret_cast<const sockaddr_in&>(address).sin_addr;
    return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  const in6_addr& ip = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&ip) ||
         (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET);
}

}  // namespace

StatusOr<std::vector<sockaddr_storage>> ResolveHost(std::string host, uint16_t port) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* entries = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &entries)) {
    return Error(StatusCode::kUnavailable, "cannot resolve {}: {}", Quote(host),
                 gai_strerror(error));
  }
  std::vector<sockaddr_storage> addresses;
  for (const addrinfo* entry = entries; entry != nullptr; entry = entry->ai_next) {
    std::memcpy(&addresses.emplace_back(), entry->ai_addr, entry->ai_addrlen);
  }
  freeaddrinfo(entries);
  return addresses;
}

bool IsLoopback(const std::string& host) {
  const StatusOr<std::vector<sockaddr_storage>> addresses = ResolveHost(host);
  return addresses.ok() && std::ranges::all_of(*addresses, IsLoopbackAddress);
}

}  // namespace nearwell
