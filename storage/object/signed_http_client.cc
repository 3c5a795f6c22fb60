#include "storage/object/signed_http_client.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include <array>
#include <cstring>
#include <new>

namespace nearwell {
namespace {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// The state of one request, for libcurl's callbacks.
struct HttpTransfer {
  using Clock = std::chrono::steady_clock;

  CURL* curl;
  std::span<char> out;
  Clock::duration stall_timeout;
  const std::stop_token& stop;
  HttpResponse response{};
  Status failure{};  // The reason that a callback aborted the transfer.
  curl_off_t transferred_bytes = 0;
  Clock::time_point last_progress = Clock::now();

  Status AppendBody(std::string_view bytes) {
    // A page of 1000 keys of the maximum length, fully escaped, is smaller.
    constexpr size_t kMaxBodyBytes = size_t{16} << 20;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
    const bool uses_out = !out.empty() && response.status / 100 == 2;
    const size_t limit = uses_out ? out.size() : kMaxBodyBytes;
    if (response.out_bytes + response.body.size() + bytes.size() > limit) {
      return Error(StatusCode::kFailedPrecondition,
                   "the response with HTTP status {} is longer than the expected {} bytes",
                   response.status, limit);
    }
    if (uses_out) {
      std::memcpy(out.data() + response.out_bytes, bytes.data(), bytes.size());
      response.out_bytes += bytes.size();
    } else {
      response.body += bytes;
    }
    return OkStatus();
  }

  Status CheckProgress(curl_off_t total_bytes) {
    if (stop.stop_requested()) return absl::UnavailableError("the transfer was interrupted");
    const Clock::time_point now = Clock::now();
    if (std::exchange(transferred_bytes, total_bytes) != total_bytes) last_progress = now;
    if (now - last_progress < stall_timeout) return OkStatus();
    return Error(StatusCode::kUnavailable, "no byte was transferred for {} ms",
                 stall_timeout / std::chrono::milliseconds(1));
  }
};

size_t HandleBodyBytes(char* bytes, size_t /*element_size*/, size_t size, void* context) {
  HttpTransfer& transfer = *static_cast<HttpTransfer*>(context);
  transfer.failure.Update(CatchExceptions([&] { return transfer.AppendBody({bytes, size}); }));
  return transfer.failure.ok() ? size : CURL_WRITEFUNC_ERROR;
}

// libcurl calls this about once per second even if no byte is transferred.
int HandleProgress(void* context, curl_off_t /*download_size*/, curl_off_t downloaded,
                   curl_off_t /*upload_size*/, curl_off_t uploaded) {
  HttpTransfer& transfer = *static_cast<HttpTransfer*>(context);
  transfer.failure.Update(
      CatchExceptions([&] { return transfer.CheckProgress(downloaded + uploaded); }));
  return transfer.failure.ok() ? 0 : 1;
}

HeaderList CreateHeaderList(const HttpHeaders& headers) {
  HeaderList list(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    curl_slist* const head =
        curl_slist_append(list.get(), fmt::format("{}: {}", name, value).c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (list == nullptr) list.reset(head);
  }
  return list;
}

void SetMethodAndBody(CURL* curl, const HttpRequest& request) {
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method != "PUT" && request.method != "POST") return;
  // Unlike CURLOPT_UPLOAD, this spares a small body the round trip of "Expect: 100-continue". A
  // null pointer would make libcurl read standard input.
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
}

Status ConvertCurlError(CURLcode code, std::string_view details) {
  const std::string_view message = details.empty() ? curl_easy_strerror(code) : details;
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    return Error(StatusCode::kFailedPrecondition,
                 "{}; AWS_CA_BUNDLE selects the trusted certificates", message);
  }
  const bool is_permanent = code == CURLE_BAD_FUNCTION_ARGUMENT || code == CURLE_URL_MALFORMAT ||
                            code == CURLE_UNSUPPORTED_PROTOCOL;
  return Error(is_permanent ? StatusCode::kFailedPrecondition : StatusCode::kUnavailable, "{}",
               message);
}

}  // namespace

SignedHttpClient::SignedHttpClient(const AwsConfig& config, bool allow_proxy)
    : region_(config.region), ca_bundle_(config.ca_bundle), allow_proxy_(allow_proxy) {
  [[maybe_unused]] static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
}

StatusOr<HttpResponse> SignedHttpClient::Send(const HttpRequest& request,
                                              const AwsCredentials& credentials,
                                              std::chrono::steady_clock::duration stall_timeout,
                                              const std::stop_token& stop) {
  Handle handle = AcquireHandle();
  CURL* const curl = handle.get();
  const HeaderList headers = CreateHeaderList(
      SignRequest(request.method, request.url, request.headers, region_, credentials));
  HttpTransfer transfer{curl, request.out, stall_timeout, stop};
  std::array<char, CURL_ERROR_SIZE> error_details{};
  const absl::Cleanup release = [&] { ReleaseHandle(std::move(handle)); };

  SetConnectionOptions(curl);
  SetMethodAndBody(curl, request);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error_details.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, HandleBodyBytes);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  // The progress callback also enforces the timeout while connecting.
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, HandleProgress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  // This lets libcurl divide the time among the addresses of a host.
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                   static_cast<long>(stall_timeout / std::chrono::milliseconds(1)));

  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    return transfer.failure.ok() ? ConvertCurlError(code, error_details.data()) : transfer.failure;
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    transfer.response.headers.emplace(absl::AsciiStrToLower(header->name), header->value);
  }
  return std::move(transfer.response);
}

SignedHttpClient::Handle SignedHttpClient::AcquireHandle() {
  const MutexLock lock(mutex_);
  if (idle_handles_.empty()) {
    Handle handle(curl_easy_init(), curl_easy_cleanup);
    if (handle == nullptr) throw std::bad_alloc();
    return handle;
  }
  Handle handle = std::move(idle_handles_.back());
  idle_handles_.pop_back();
  return handle;
}

void SignedHttpClient::ReleaseHandle(Handle handle) {
  constexpr size_t kMaxIdleHandles = 32;
  // This clears the pointers to the finished request, and keeps the connection.
  curl_easy_reset(handle.get());
  const MutexLock lock(mutex_);
  if (idle_handles_.size() < kMaxIdleHandles) idle_handles_.push_back(std::move(handle));
}

void SignedHttpClient::SetConnectionOptions(CURL* curl) const {
  constexpr long kBufferBytes = 256 << 10;
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "nearwell");
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kBufferBytes);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
  if (!allow_proxy_) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (!ca_bundle_.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, ca_bundle_.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
}

}  // namespace nearwell
