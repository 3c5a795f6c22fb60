#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <pugixml.hpp>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/backoff.h"
#include "base/status.h"
#include "storage/object/aws_config.h"
#include "storage/object/s3_client.h"
#include "storage/object/s3_location.h"
#include "storage/object/signed_http_client.h"

namespace nearwell {

struct S3Request {
  std::string method;
  std::string_view key{};  // Relative to the prefix. Empty addresses the bucket.
  S3Query query{};
  HttpHeaders headers{};
  std::string_view body{};
  std::span<char> out{};  // If not empty, it receives the body of a successful response.
  // The root element of a successful response, if that is XML. A store can report an error after it
  // has sent status 200.
  const char* result_element = nullptr;
  // Whether the store may work for a long time before it responds.
  bool is_slow = false;
  bool should_retry = true;
};

struct S3Response {
  HttpResponse http;
  pugi::xml_document document;

  pugi::xml_node result() const { return document.document_element(); }
};

// Sends requests to one bucket, and retries those that fail transiently. Thread-safe.
class S3Transport {
 public:
  S3Transport(const S3Client::Settings& settings, const AwsConfig& config, S3Location location,
              std::unique_ptr<AwsCredentialProvider> credentials);

  // Returns a successful response, an error as ConvertS3Error() describes, or CANCELLED.
  StatusOr<S3Response> Send(const S3Request& request);

  // Returns a backoff that ends `retry_timeout` from now.
  RetryBackoff CreateBackoff() const;
  // Prefixes `status` with the operation, the object and the endpoint.
  Status AddRequestContext(std::string_view method, std::string_view key,
                           const Status& status) const;

  void Cancel() { stop_.request_stop(); }
  std::stop_token stop_token() const { return stop_.get_token(); }
  const S3Client::Settings& settings() const { return settings_; }
  const S3Location& location() const { return location_; }
  uint64_t request_count() const { return request_count_; }

 private:
  StatusOr<S3Response> SendOnce(const HttpRequest& request, const char* result_element,
                                RetryBackoff::Clock::duration stall_timeout);

  const S3Client::Settings settings_;
  const S3Location location_;
  const std::string region_;
  const std::unique_ptr<AwsCredentialProvider> credentials_;
  SignedHttpClient http_;
  std::stop_source stop_;
  std::atomic<uint64_t> request_count_ = 0;
};

// Returns `text` escaped as the content of an XML element.
std::string EscapeXml(std::string_view text);

}  // namespace nearwell
