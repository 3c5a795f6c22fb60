#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

#include "base/status.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell {

// Searches over one HTTP connection. Like a gRPC call, each search encodes and decodes its
// messages.
class HttpSearchClient {
 public:
  explicit HttpSearchClient(const std::string& address);

  StatusOr<v1::SearchResponse> Search(const v1::SearchRequest& request);

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_;
};

}  // namespace nearwell
