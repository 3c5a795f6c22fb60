#include "storage/object/aws_signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <chrono>
#include <format>
#include <ranges>
#include <span>

namespace nearwell {
namespace {

constexpr char kUnsignedPayload[] = "UNSIGNED-PAYLOAD";

using Sha256Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* GetUnsignedBytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Sha256Digest ComputeSha256(std::string_view message) {
  Sha256Digest digest{};
  SHA256(GetUnsignedBytes(message), message.size(), digest.data());
  return digest;
}

template <typename Key>
Sha256Digest ComputeHmac(const Key& key, std::string_view message) {
  Sha256Digest digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), GetUnsignedBytes(message),
       message.size(), digest.data(), nullptr);
  return digest;
}

std::string FormatDigest(const Sha256Digest& digest) {
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string JoinHeaderNames(const HttpHeaders& headers) {
  return fmt::format("{}", fmt::join(std::views::keys(headers), ";"));
}

// `target` is the path and the query of the URL.
std::string FormatCanonicalRequest(std::string_view method, std::string_view target,
                                   const HttpHeaders& headers) {
  const std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(std::min(target.size(), path.size() + 1));
  std::string text = fmt::format("{}\n{}\n{}\n", method, path, query);
  for (const auto& [name, value] : headers) text += fmt::format("{}:{}\n", name, value);
  return fmt::format("{}\n{}\n{}", text, JoinHeaderNames(headers), kUnsignedPayload);
}

}  // namespace

HttpHeaders SignRequest(std::string_view method, std::string_view url, HttpHeaders headers,
                        std::string_view region, const AwsCredentials& credentials) {
  const std::string timestamp =
      std::format("{:%Y%m%dT%H%M%SZ}",
                  std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
  const size_t host_offset = url.find("://") + 3;
  const size_t path_offset = url.find('/', host_offset);
  headers["host"] = url.substr(host_offset, path_offset - host_offset);
  headers["x-amz-content-sha256"] = kUnsignedPayload;
  headers["x-amz-date"] = timestamp;
  if (!credentials.session_token.empty()) {
    headers["x-amz-security-token"] = credentials.session_token;
  }

  const std::string date = timestamp.substr(0, timestamp.find('T'));
  const std::array<std::string_view, 4> scope_parts = {date, region, "s3", "aws4_request"};
  Sha256Digest key = ComputeHmac("AWS4" + credentials.secret_key, date);
  for (const std::string_view part : std::span(scope_parts).subspan(1))
    key = ComputeHmac(key, part);

  const std::string scope = fmt::format("{}", fmt::join(scope_parts, "/"));
  const std::string request = FormatCanonicalRequest(method, url.substr(path_offset), headers);
  const std::string string_to_sign = fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", timestamp, scope,
                                                 FormatDigest(ComputeSha256(request)));
  headers.emplace("authorization",
                  fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                              credentials.access_key, scope, JoinHeaderNames(headers),
                              FormatDigest(ComputeHmac(key, string_to_sign))));
  return headers;
}

}  // namespace nearwell
