#include "server/peer_user.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "base/unique_fd.h"

namespace nearwell {
namespace {

struct Request {
  nlmsghdr header;
  inet_diag_req_v2 query;
};

// The attributes that follow are not needed, and are truncated.
struct Reply {
  nlmsghdr header;
  inet_diag_msg socket;
};

// Copies the port and the address of an endpoint, both in network byte order.
void CopyEndpoint(const sockaddr_storage& endpoint, __be16& port, __be32* address) {
  if (endpoint.ss_family == AF_INET) {
    const auto& ipv4 = reinterpret_cast<const sockaddr_in&>(endpoint);
    port = ipv4.sin_port;
    std::memcpy(address, &ipv4.sin_addr, sizeof(ipv4.sin_addr));
  } else {
    const auto& ipv6 = reinterpret_cast<const sockaddr_in6&>(endpoint);
    port = ipv6.sin6_port;
    std::memcpy(address, &ipv6.sin6_addr, sizeof(ipv6.sin6_addr));
  }
}

}  // namespace

StatusOr<uid_t> GetPeerUser(int connection) {
  sockaddr_storage local{};
  sockaddr_storage peer{};
  socklen_t local_size = sizeof(local);
  socklen_t peer_size = sizeof(peer);
  if (getsockname(connection, reinterpret_cast<sockaddr*>(&local), &local_size) != 0 ||
      getpeername(connection, reinterpret_cast<sockaddr*>(&peer), &peer_size) != 0) {
    return absl::NotFoundError("the connection is closed");
  }

  Request request{};
  request.header.nlmsg_len = sizeof(request);
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.query.sdiag_family = peer.ss_family;
  request.query.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.query.id;
  CopyEndpoint(peer, id.idiag_sport, id.idiag_src);
  CopyEndpoint(local, id.idiag_dport, id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  const UniqueFd netlink(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  Reply reply{};
  if (!netlink.valid() || send(netlink.get(), &request, sizeof(request), 0) < 0 ||
      recv(netlink.get(), &reply, sizeof(reply), MSG_DONTWAIT) < 0) {
    return Error(StatusCode::kUnavailable, "sock_diag: {}", std::strerror(errno));
  }
  // A socket that its process has closed has no inode, and is reported as root's. If no connection
  // matches, the kernel reports a listener on the same port instead.
  if (reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || reply.socket.idiag_inode == 0 ||
      reply.socket.idiag_state == TCP_LISTEN) {
    return absl::NotFoundError("no local process has the peer's socket open");
  }
  return reply.socket.idiag_uid;
}

}  // namespace nearwell
