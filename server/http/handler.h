#pragma once

#include "server/backend.h"
#include "server/http/exchange.h"
#include "server/http/origin_policy.h"
#include "server/router.h"

namespace nearwell {

// Answers HTTP requests: calls under /v1/, health, the OpenAPI document and the console.
// Thread-safe.
class HttpHandler {
 public:
  HttpHandler(Router router, const Backend& backend, OriginPolicy policy)
      : router_(std::move(router)), backend_(backend), policy_(std::move(policy)) {}

  // Sends the response of `exchange`, whose head has been read. `access` decides about calls, and
  // `on_admission` runs if one is admitted.
  void Handle(HttpExchange& exchange, const Access& access,
              absl::FunctionRef<void()> on_admission) const;

 private:
  void HandleCall(HttpExchange& exchange, const Access& access,
                  absl::FunctionRef<void()> on_admission) const;
  void HandleResource(HttpExchange& exchange) const;

  Router router_;
  const Backend& backend_;
  OriginPolicy policy_;
};

}  // namespace nearwell
