#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "base/status.h"
#include "storage/object/aws_config.h"
#include "storage/object/aws_signature.h"

namespace nearwell {

struct HttpRequest {
  std::string method;
  std::string url;
  HttpHeaders headers;
  std::string_view body;  // Sent with PUT and POST.
  std::span<char> out;    // If not empty, it receives the body of a 2xx response.
};

struct HttpResponse {
  long status = 0;
  HttpHeaders headers;
  std::string body;      // Empty if it was written to HttpRequest::out.
  size_t out_bytes = 0;  // The number of bytes written to HttpRequest::out.
};

// Sends HTTP requests with AWS Signature Version 4 over persistent connections. It does not retry
// or follow redirects. Thread-safe.
class SignedHttpClient {
 public:
  // Proxy variables are ignored unless `allow_proxy` is set.
  SignedHttpClient(const AwsConfig& config, bool allow_proxy);

  // Returns a response of any status. Returns UNAVAILABLE for a transport error that a retry may
  // avoid, as when no byte is transferred for `stall_timeout`, or within a second after `stop` is
  // requested.
  StatusOr<HttpResponse> Send(const HttpRequest& request, const AwsCredentials& credentials,
                              std::chrono::steady_clock::duration stall_timeout,
                              const std::stop_token& stop);

 private:
  // A libcurl easy handle, which owns its connection.
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle AcquireHandle();
  void ReleaseHandle(Handle handle);
  void SetConnectionOptions(void* curl) const;

  const std::string region_;
  const std::string ca_bundle_;
  const bool allow_proxy_;
  Mutex mutex_;
  std::vector<Handle> idle_handles_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearwell
