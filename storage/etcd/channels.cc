#include "storage/etcd/channels.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>

#include "base/secrets.h"

namespace nearwell::etcd {
namespace {

StatusOr<std::string> ParseAddress(const std::string& endpoint) {
  if (endpoint.contains('@')) {
    return InvalidArgument("an etcd endpoint must not contain a user name or a password");
  }
  absl::string_view address = absl::StripSuffix(endpoint, "/");
  if (!absl::ConsumePrefix(&address, "https://")) absl::ConsumePrefix(&address, "http://");
  const size_t separator = address.rfind(':');
  int port = 0;
  if (separator == 0 || separator == address.npos || address.find_first_of("/ ") != address.npos ||
      !absl::SimpleAtoi(address.substr(separator + 1), &port) || port < 1 || port > 65'535) {
    return InvalidArgument("the etcd endpoint is {}; expected HOST:PORT", Quote(endpoint));
  }
  return std::string(address);
}

// Returns an empty string if `path` is empty.
StatusOr<std::string> ReadPemFile(const std::filesystem::path& path) {
  if (path.empty()) return std::string();
  ASSIGN_OR_RETURN(std::string text, ReadSecretFile(path));
  if (!text.contains("-----BEGIN ")) return InvalidArgument("{} is not a PEM file", path.string());
  return text;
}

StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CreateCredentials(
    const Client::Settings& settings) {
  if (settings.certificate.empty() != settings.key.empty()) {
    return InvalidArgument("the client certificate for etcd and its key must be given together");
  }
  const auto is_https = [](const std::string& url) { return url.starts_with("https://"); };
  if (settings.ca.empty() && settings.key.empty() &&
      std::ranges::none_of(settings.endpoints, is_https)) {
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions options;
  ASSIGN_OR_RETURN(options.pem_root_certs, ReadPemFile(settings.ca));
  ASSIGN_OR_RETURN(options.pem_cert_chain, ReadPemFile(settings.certificate));
  ASSIGN_OR_RETURN(options.pem_private_key, ReadPemFile(settings.key));
  return grpc::SslCredentials(options);
}

grpc::ChannelArguments CreateChannelArguments(std::chrono::milliseconds attempt_timeout) {
  const int timeout_ms = static_cast<int>(attempt_timeout.count());
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // gRPC adds up to 20% of jitter to the backoff.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // Despite its name, this is the timeout for connecting.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, timeout_ms);
  // By default etcd disconnects a client that pings more often than every 5 s, or without a call.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 6000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, timeout_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

}  // namespace

StatusOr<std::vector<Channel>> CreateChannels(const Client::Settings& settings) {
  if (settings.endpoints.empty()) return InvalidArgument("the list of etcd endpoints is empty");
  if (settings.user.empty() && !settings.password.empty()) {
    return InvalidArgument("a password for etcd is given without a user");
  }
  ASSIGN_OR_RETURN(const auto credentials, CreateCredentials(settings));
  const grpc::ChannelArguments arguments = CreateChannelArguments(settings.attempt_timeout);
  std::vector<Channel> channels;
  for (const std::string& endpoint : settings.endpoints) {
    ASSIGN_OR_RETURN(const std::string address, ParseAddress(endpoint));
    channels.emplace_back(address,
                          grpc::CreateCustomChannel("dns:///" + address, credentials, arguments));
  }
  return channels;
}

}  // namespace nearwell::etcd
