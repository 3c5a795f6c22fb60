#pragma once

#include <filesystem>
#include <memory>

#include "base/status.h"

struct ssl_ctx_st;

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace nearwell {

// Paths of PEM files. If all are empty, the server uses plaintext.
struct TlsSettings {
  std::filesystem::path certificate{};
  std::filesystem::path key{};
  std::filesystem::path client_ca{};  // If set, clients need a certificate signed by this CA.
  std::filesystem::path peer_ca{};    // Verifies other nodes. By default the system's CAs do.
};

// Returns an OpenSSL server context, or null for plaintext. An error names the invalid file.
StatusOr<std::shared_ptr<ssl_ctx_st>> CreateTlsContext(const TlsSettings& settings);

StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const TlsSettings& settings);
// Returns the credentials for calls to nodes that have the same `settings`.
StatusOr<std::shared_ptr<grpc::ChannelCredentials>> MakePeerCredentials(
    const TlsSettings& settings);

}  // namespace nearwell
