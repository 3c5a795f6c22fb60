#include "tests/stress/history/operation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>
#include <utility>

namespace nearwell::history {
namespace {

std::string FormatEntry(const Entry& entry) {
  std::string text = fmt::format("{}=#{}", FormatId(entry.key), entry.version.object_tag);
  if (entry.version.attribute_tag != entry.version.object_tag) {
    text += fmt::format("/#{}", entry.version.attribute_tag);
  }
  if (entry.distance != 0) text += fmt::format("@{:.6f}", entry.distance);
  return text;
}

std::string FormatRequest(const Request& request) {
  std::string text = fmt::format("#{} {}", request.tag, GetKindName(request.kind));
  for (const int key : request.keys) text += " " + FormatId(key);
  if (request.filter) {
    text += fmt::format(" filter=[{},{})&colors:{}", FormatId(request.filter->begin_key),
                        FormatId(request.filter->end_key), request.filter->colors.to_string());
  }
  if (request.condition) text += " condition=colors:" + request.condition->to_string();
  if (request.is_write()) text += fmt::format(" marker={}", request.marker);
  if (request.max_hits > 0) text += fmt::format(" k={}", request.max_hits);
  return text;
}

}  // namespace

std::string_view GetKindName(RequestKind kind) {
  constexpr std::array kNames = {"upsert", "update", "delete",        "get",
                                 "export", "count",  "vector search", "text search"};
  return kNames.at(std::to_underlying(kind));
}

std::string FormatOperation(const Operation& operation) {
  using Seconds = std::chrono::duration<double>;
  const std::string outcome =
      operation.outcome == Outcome::kSucceeded
          ? FormatResult(operation.result)
          : fmt::format("{} ({})", operation.outcome == Outcome::kUnknown ? "unknown" : "no effect",
                        operation.error_message);
  return fmt::format("[{:.6f}, {:.6f}] node {}: {} -> {}",
                     Seconds(operation.invocation_time).count(),
                     Seconds(operation.completion_time).count(), operation.node_index,
                     FormatRequest(operation.request), outcome);
}

std::string FormatResult(const Result& result) {
  if (result.condition_failed) return "condition failed";
  if (result.entries.empty()) return fmt::format("count {}", result.count);
  return fmt::to_string(fmt::join(result.entries | std::views::transform(FormatEntry), " "));
}

std::string FormatState(const State& state) {
  Result result;
  for (int key = 0; key < kKeyCount; ++key) {
    if (state[key].exists()) result.entries.push_back({key, state[key]});
  }
  return FormatResult(result);
}

}  // namespace nearwell::history
