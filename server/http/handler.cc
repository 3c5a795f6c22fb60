#include "server/http/handler.h"

#include <absl/strings/ascii.h>

#include <ranges>

#include "base/text.h"
#include "server/http/embedded_files.h"
#include "server/http/openapi.h"
#include "server/http/transport.h"

namespace nearwell {
namespace {

constexpr std::string_view kCallPrefix = "/v1/";

// The console loads nothing from elsewhere, runs no inline script, and cannot be framed.
constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

void SendMethodError(HttpExchange& exchange, const std::string& allowed_methods) {
  SendError(exchange,
            Error(StatusCode::kUnimplemented, "the HTTP method is {}; expected {}",
                  Quote(exchange.GetMethod()), allowed_methods),
            {{405, kJsonType, {{"Allow", allowed_methods}}}});
}

// A browser sends none of these types to another origin without asking it first.
Status CheckContentType(const HttpExchange& exchange) {
  const std::string_view header = exchange.GetHeader("content-type");
  const std::string type =
      absl::AsciiStrToLower(std::string(Trim(header.substr(0, header.find(';')))));
  if (type != kJsonType && type != kJsonLinesType && type != "application/x-ndjson")
    return InvalidArgument("Content-Type is {}; expected {}, which `curl --json` sends",
                           Quote(header), kJsonType);
  const std::string_view encoding = exchange.GetHeader("content-encoding");
  if (encoding.empty() || encoding == "identity") return OkStatus();
  return InvalidArgument("Content-Encoding is {}; compressed requests are refused",
                         Quote(encoding));
}

std::optional<StaticFile> FindStaticFile(std::string_view path) {
  if (path != "/openapi.json") return FindConsoleFile(path);
  static const std::string kDocument = GenerateOpenApiDocument(GetApiDescriptorSet());
  return StaticFile{kJsonType, kDocument};
}

}  // namespace

void HttpHandler::Handle(HttpExchange& exchange, const Access& access,
                         absl::FunctionRef<void()> on_admission) const {
  if (const Status status = policy_.Check(exchange.GetHeader("host"), exchange.GetHeader("origin"));
      !status.ok())
    return SendError(exchange, status);
  exchange.GetPath().starts_with(kCallPrefix) ? HandleCall(exchange, access, on_admission)
                                              : HandleResource(exchange);
}

void HttpHandler::HandleCall(HttpExchange& exchange, const Access& access,
                             absl::FunctionRef<void()> on_admission) const {
  const std::string_view name = exchange.GetPath().substr(kCallPrefix.size());
  const auto get_name = [](const Router::Method& method) -> std::string_view {
    return method.descriptor.name();
  };
  const auto method = std::ranges::find(router_.methods(), name, get_name);
  if (method == router_.methods().end()) {
    return SendError(
        exchange,
        Error(StatusCode::kNotFound, "there is no method {}; the methods are {}", Quote(name),
              fmt::join(router_.methods() | std::views::transform(get_name), ", ")));
  }
  if (exchange.GetMethod() != "POST") return SendMethodError(exchange, "POST");
  if (const Status status = CheckContentType(exchange); !status.ok())
    return SendError(exchange, status, {{415, kJsonType}});

  HttpTransport transport(exchange, method->descriptor);
  Call call(transport, router_.admission());
  transport.SendResult(
      CatchExceptions([&] { return router_.ServeCall(*method, access, call, on_admission); }));
}

void HttpHandler::HandleResource(HttpExchange& exchange) const {
  const std::string_view path = exchange.GetPath();
  const bool is_health = path == "/health" || path == "/health/reads";
  const std::optional<StaticFile> file = FindStaticFile(path);
  if (!is_health && !file) {
    return SendError(
        exchange,
        Error(StatusCode::kNotFound,
              "there is nothing at {}; calls are at /v1/METHOD, and /openapi.json lists them",
              Quote(path)));
  }
  if (exchange.GetMethod() != "GET" && exchange.GetMethod() != "HEAD")
    return SendMethodError(exchange, "GET, HEAD");
  if (file) {
    return exchange.SendResponse({200,
                                  file->content_type,
                                  {{"Content-Security-Policy", std::string(kContentSecurityPolicy)},
                                   {"Referrer-Policy", "no-referrer"}}},
                                 file->content);
  }
  const Backend::Health health = backend_.GetHealth();
  const bool is_serving = path == "/health" ? health.serves_writes : health.serves_reads;
  exchange.SendResponse(
      {is_serving ? 200U : 503U, kJsonType},
      fmt::format("{{\"status\":\"{}\"}}\n", is_serving ? "SERVING" : "NOT_SERVING"));
}

}  // namespace nearwell
