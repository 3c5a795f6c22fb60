#include "storage/object/s3_location.h"

#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include <algorithm>
#include <memory>

namespace nearwell {
namespace {

bool IsAlphanumericOr(char c, std::string_view punctuation) {
  return absl::ascii_isalnum(c) || punctuation.contains(c);
}

bool IsValidName(std::string_view name, std::string_view punctuation) {
  return !name.empty() && absl::ascii_isalnum(name.front()) &&
         std::ranges::all_of(name, [&](char c) { return IsAlphanumericOr(c, punctuation); });
}

void AppendPercentEncoded(std::string_view text, std::string_view unescaped, std::string& url) {
  for (const char c : text) {
    if (IsAlphanumericOr(c, unescaped)) {
      url += c;
    } else {
      fmt::format_to(std::back_inserter(url), "%{:02X}", static_cast<unsigned char>(c));
    }
  }
}

// Returns an empty string if `url` has no such part.
std::string GetUrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return {};
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text;
}

Status SetCustomEndpoint(const std::string& endpoint, S3Location& location) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if (endpoint.contains('@')) {
    return InvalidArgument("the S3 endpoint must not contain a user name or a password");
  }
  const bool is_url = curl_url_set(url.get(), CURLUPART_URL, endpoint.c_str(), 0) == CURLUE_OK;
  const std::string scheme = GetUrlPart(url.get(), CURLUPART_SCHEME);
  if (!is_url || (scheme != "http" && scheme != "https") ||
      endpoint.find_first_of("?#") != std::string::npos) {
    return InvalidArgument("the S3 endpoint is {}; expected http[s]://HOST[:PORT]",
                           Quote(endpoint));
  }
  location.host = GetUrlPart(url.get(), CURLUPART_HOST);
  const std::string port = GetUrlPart(url.get(), CURLUPART_PORT);
  location.origin =
      fmt::format("{}://{}{}{}", scheme, location.host, port.empty() ? "" : ":", port);
  const std::string path = GetUrlPart(url.get(), CURLUPART_PATH);
  location.bucket_path = path + (path.ends_with('/') ? "" : "/") + location.bucket;
  return OkStatus();
}

void SetAmazonEndpoint(const std::string& region, S3Location& location) {
  location.host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // Amazon's wildcard certificate covers only a bucket name that is a single DNS label.
  if (IsValidName(location.bucket, "-") &&
      std::ranges::none_of(location.bucket, absl::ascii_isupper)) {
    location.host = location.bucket + "." + location.host;
  } else {
    location.bucket_path = "/" + location.bucket;
  }
  location.origin = "https://" + location.host;
}

}  // namespace

Status ValidateKey(std::string_view key) {
  const std::string path = fmt::format("/{}{}", key, key.ends_with('/') ? "" : "/");
  if (!path.contains("//") && !path.contains("/./") && !path.contains("/../")) return OkStatus();
  return InvalidArgument(R"(the S3 key or prefix {} has a segment that is empty, "." or "..")",
                         Quote(key));
}

StatusOr<S3Location> S3Location::Parse(std::string_view url, const std::string& endpoint,
                                       const std::string& region) {
  constexpr std::string_view kScheme = "s3://";
  const std::string_view path = url.starts_with(kScheme) ? url.substr(kScheme.size()) : "";
  S3Location location;
  location.bucket = path.substr(0, path.find('/'));
  location.prefix = path.substr(std::min(path.size(), location.bucket.size() + 1));
  if (!location.prefix.empty() && !location.prefix.ends_with('/')) location.prefix += '/';
  if (!IsValidName(location.bucket, "-._")) {
    return InvalidArgument("the object store URL is {}; expected s3://BUCKET/PREFIX", Quote(url));
  }
  if (!location.prefix.empty()) RETURN_IF_ERROR(ValidateKey(location.prefix));
  if (!IsValidName(region, "-_")) {
    return InvalidArgument("the S3 region is {}; expected a name such as us-east-1", Quote(region));
  }
  if (endpoint.empty()) {
    SetAmazonEndpoint(region, location);
  } else {
    RETURN_IF_ERROR(SetCustomEndpoint(endpoint, location));
  }
  return location;
}

std::string S3Location::FormatUrl(std::string_view key, const S3Query& query) const {
  std::string url = origin + bucket_path;
  if (!key.empty() || bucket_path.empty()) url += '/';
  if (!key.empty()) {
    AppendPercentEncoded(prefix, "-._~/", url);
    AppendPercentEncoded(key, "-._~/", url);
  }
  char separator = '?';
  for (const auto& [name, value] : query) {
    url += std::exchange(separator, '&') + name + '=';
    AppendPercentEncoded(value, "-._~", url);
  }
  return url;
}

}  // namespace nearwell
