#include "client/channel.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <grpcpp/create_channel.h>

#include <algorithm>

#include "base/network.h"

namespace nearwell::client {
namespace {

bool IsLocalAddress(const std::string& address) {
  const std::string host = address.ends_with(']') ? address : address.substr(0, address.rfind(':'));
  // A connection to the unspecified address goes to loopback.
  return host == "0.0.0.0" || host == "[::]" || IsLoopback(host);
}

}  // namespace

std::vector<std::string> SplitAddresses(const std::string& list) {
  for (const std::string_view scheme : {"ipv4:", "ipv6:", "unix:", "unix-abstract:"}) {
    if (list.starts_with(scheme)) return {list};
  }
  std::vector<std::string> addresses;
  for (const absl::string_view entry : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    std::string address(absl::StripAsciiWhitespace(entry));
    if (!std::ranges::contains(addresses, address)) addresses.push_back(std::move(address));
  }
  if (addresses.empty()) addresses.push_back(list);
  return addresses;
}

bool IsLocalTarget(const std::string& target) {
  if (target.starts_with("unix:") || target.starts_with("unix-abstract:")) return true;
  for (const std::string_view scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"}) {
    if (!target.starts_with(scheme)) continue;
    const std::vector<std::string> addresses = absl::StrSplit(target.substr(scheme.size()), ',');
    return std::ranges::all_of(addresses, IsLocalAddress);
  }
  return IsLocalAddress(target);
}

std::shared_ptr<grpc::Channel> CreateChannel(
    const std::string& target, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
    bool can_fail_over) {
  grpc::ChannelArguments arguments;
  // By default gRPC obeys https_proxy even for loopback.
  if (IsLocalTarget(target)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (can_fail_over) arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Keepalive pings are sent only during a call, with no limit on their number. While a visitor
  // blocks, gRPC reads their acknowledgements only every 5 seconds, so the timeout must be longer.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, can_fail_over ? 1'000 : 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, can_fail_over ? 7'000 : 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel(target, credentials, arguments);
}

}  // namespace nearwell::client
