#include "server/tls.h"

#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <openssl/ssl.h>

#include <array>

#include "base/secrets.h"

namespace nearwell {

StatusOr<std::shared_ptr<SSL_CTX>> CreateTlsContext(const TlsSettings& settings) {
  if (settings.certificate.empty()) return nullptr;
  std::shared_ptr<SSL_CTX> tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  // OpenSSL refuses to resume a session with a client certificate unless the context has an id.
  constexpr std::array<unsigned char, 1> kSessionContext = {1};
  SSL_CTX_set_session_id_context(tls.get(), kSessionContext.data(), kSessionContext.size());
  // The callback prevents OpenSSL from prompting for a password.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), settings.certificate.c_str()) != 1) {
    return InvalidArgument("{} contains no PEM certificate", settings.certificate.string());
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), settings.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return InvalidArgument("{} is not the unencrypted PEM key of {}", settings.key.string(),
                           settings.certificate.string());
  }
  if (settings.client_ca.empty()) return tls;
  if (SSL_CTX_load_verify_locations(tls.get(), settings.client_ca.c_str(), nullptr) != 1) {
    return InvalidArgument("{} contains no PEM certificate", settings.client_ca.string());
  }
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return tls;
}

StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const TlsSettings& settings) {
  if (settings.certificate.empty() && settings.key.empty() && settings.client_ca.empty()) {
    return grpc::InsecureServerCredentials();
  }
  if (settings.certificate.empty() || settings.key.empty()) {
    return InvalidArgument("TLS requires both --tls-cert and --tls-key");
  }
  grpc::SslServerCredentialsOptions options;
  auto& pair = options.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.cert_chain, ReadSecretFile(settings.certificate));
  ASSIGN_OR_RETURN(pair.private_key, ReadSecretFile(settings.key));
  if (!settings.client_ca.empty()) {
    ASSIGN_OR_RETURN(options.pem_root_certs, ReadSecretFile(settings.client_ca));
    options.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  // For an invalid file, gRPC itself would report only a failure to listen.
  RETURN_IF_ERROR(CreateTlsContext(settings).status());
  return grpc::SslServerCredentials(options);
}

StatusOr<std::shared_ptr<grpc::ChannelCredentials>> MakePeerCredentials(
    const TlsSettings& settings) {
  if (settings.certificate.empty()) {
    if (!settings.peer_ca.empty())
      return InvalidArgument("--tls-peer-ca requires --tls-cert and --tls-key");
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions options;
  if (!settings.peer_ca.empty()) {
    ASSIGN_OR_RETURN(options.pem_root_certs, ReadSecretFile(settings.peer_ca));
  }
  ASSIGN_OR_RETURN(options.pem_cert_chain, ReadSecretFile(settings.certificate));
  ASSIGN_OR_RETURN(options.pem_private_key, ReadSecretFile(settings.key));
  return grpc::SslCredentials(options);
}

}  // namespace nearwell
