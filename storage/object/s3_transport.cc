#include "storage/object/s3_transport.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <openssl/evp.h>

#include <array>

#include "base/network.h"
#include "base/text.h"
#include "storage/object/s3_errors.h"

namespace nearwell {
namespace {

StatusOr<std::string> ComputeContentMd5(std::string_view body) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest;
  unsigned size = 0;
  if (EVP_Digest(body.data(), body.size(), digest.data(), &size, EVP_md5(), nullptr) != 1) {
    return absl::FailedPreconditionError("OpenSSL does not provide MD5, which S3 uploads require");
  }
  return absl::Base64Escape({reinterpret_cast<const char*>(digest.data()), size});
}

// Returns the store's `message` without credentials or control characters, and of bounded length.
std::string SanitizeMessage(absl::string_view message, const AwsCredentials& credentials) {
  constexpr size_t kMaxBytes = 400;
  const std::string redacted =
      absl::StrReplaceAll(message, {{credentials.access_key, "[access key]"},
                                    {credentials.secret_key, "[secret key]"},
                                    {credentials.session_token, "[session token]"}});
  return absl::Utf8SafeCEscape(TruncateUtf8(redacted, kMaxBytes));
}

}  // namespace

S3Transport::S3Transport(const S3Client::Settings& settings, const AwsConfig& config,
                         S3Location location, std::unique_ptr<AwsCredentialProvider> credentials)
    : settings_(settings),
      location_(std::move(location)),
      region_(config.region),
      credentials_(std::move(credentials)),
      http_(config, /*allow_proxy=*/config.endpoint.empty() || !IsLoopback(location_.host)) {}

StatusOr<S3Response> S3Transport::Send(const S3Request& request) {
  HttpRequest http_request{request.method, location_.FormatUrl(request.key, request.query),
                           request.headers, request.body, request.out};
  if (request.method == "PUT" || request.method == "POST") {
    ASSIGN_OR_RETURN(http_request.headers["content-md5"], ComputeContentMd5(request.body));
    http_request.headers["content-type"] = "application/octet-stream";
  }
  const RetryBackoff::Clock::duration stall_timeout =
      settings_.stall_timeout * (request.is_slow ? 4 : 1);
  StatusOr<S3Response> response = SendOnce(http_request, request.result_element, stall_timeout);
  RetryBackoff backoff = CreateBackoff();
  while (absl::IsUnavailable(response.status()) && request.should_retry &&
         backoff.Wait(stop_token())) {
    // A retry has a longer timeout, so that a store that is only slow can finish.
    response = SendOnce(http_request, request.result_element,
                        std::clamp(backoff.GetRemainingTime(), stall_timeout, 2 * stall_timeout));
  }
  if (response.ok()) return response;
  return AddRequestContext(request.method, request.key, response.status());
}

StatusOr<S3Response> S3Transport::SendOnce(const HttpRequest& request, const char* result_element,
                                           RetryBackoff::Clock::duration stall_timeout) {
  if (stop_.stop_requested()) return absl::CancelledError("the S3 client is shutting down");
  ++request_count_;
  const AwsCredentials credentials = credentials_->GetCredentials();
  S3Response response;
  ASSIGN_OR_RETURN(response.http, http_.Send(request, credentials, stall_timeout, stop_token()));
  HttpResponse& http = response.http;
  const bool has_success_status = http.status / 100 == 2;
  if (has_success_status && result_element == nullptr) return response;

  // The options preserve a key that consists of whitespace.
  const bool is_xml = response.document.load_buffer(
      http.body.data(), http.body.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (has_success_status && is_xml && response.document.child(result_element)) return response;

  const Status error = ConvertS3Error(http.status, response.document.child("Error"));
  std::string message = SanitizeMessage(error.message(), credentials);
  const std::string& bucket_region = http.headers["x-amz-bucket-region"];
  if (!bucket_region.empty() && bucket_region != region_) {
    message += fmt::format("; the bucket is in region {}, but AWS_REGION is {}",
                           Quote(bucket_region), Quote(region_));
  }
  return Status(error.code(), message);
}

RetryBackoff S3Transport::CreateBackoff() const {
  return RetryBackoff(RetryBackoff::Clock::now() + settings_.retry_timeout);
}

Status S3Transport::AddRequestContext(std::string_view method, std::string_view key,
                                      const Status& status) const {
  return AddContext(fmt::format("{} s3://{}/{}{} at {}", method, location_.bucket, location_.prefix,
                                key, location_.origin),
                    status);
}

std::string EscapeXml(std::string_view text) {
  // A parser would normalize a literal carriage return to a line feed.
  return absl::StrReplaceAll({text.data(), text.size()},
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\r", "&#13;"}});
}

}  // namespace nearwell
