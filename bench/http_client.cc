#include "bench/http_client.h"

#include "base/rpc/json_writer.h"
#include "server/http/json_parser.h"

namespace nearwell {
namespace {

size_t AppendToString(char* data, size_t /*element_size*/, size_t count, void* out) {
  static_cast<std::string*>(out)->append(data, count);
  return count;
}

}  // namespace

HttpSearchClient::HttpSearchClient(const std::string& address)
    : headers_(curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  curl_easy_setopt(curl_.get(), CURLOPT_URL, fmt::format("http://{}/v1/Search", address).c_str());
  curl_easy_setopt(curl_.get(), CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl_.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl_.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl_.get(), CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, AppendToString);
}

StatusOr<v1::SearchResponse> HttpSearchClient::Search(const v1::SearchRequest& request) {
  const std::string request_body = ToJson(request);
  std::string response_body;
  curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, request_body.c_str());
  curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &response_body);
  if (const CURLcode code = curl_easy_perform(curl_.get()); code != CURLE_OK)
    return absl::UnavailableError(curl_easy_strerror(code));
  response_body.reserve(response_body.size() + kJsonPaddingBytes);
  ASSIGN_OR_RETURN(const std::string wire,
                   ConvertJsonToWire(response_body, *v1::SearchResponse::descriptor()));
  v1::SearchResponse response;
  if (!response.ParseFromString(wire)) return MalformedError("SearchResponse");
  return response;
}

}  // namespace nearwell
