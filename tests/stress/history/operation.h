// The record of one call: its request, its outcome, and the interval in which it ran.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/stress/history/items.h"

namespace nearwell::history {

using Clock = std::chrono::steady_clock;

enum class RequestKind : uint8_t {
  kUpsert,
  kUpdate,
  kDelete,
  kGet,
  kExport,
  kCount,
  kVectorSearch,
  kTextSearch,
};

struct Request {
  RequestKind kind = RequestKind::kGet;
  Tag tag = 0;
  // Distinct keys. An update or a delete has either these or a filter.
  std::vector<int> keys{};
  // For an upsert, this is its `delete_filter`.
  std::optional<Filter> filter{};
  // A write fails unless every item that it would change has one of these colors.
  std::optional<ColorSet> condition{};
  // The marker is one more item in the batch of a write, which shows whether the write took effect.
  // An upsert creates the marker of its own tag. An update changes, and a delete removes, the
  // marker of an acknowledged upsert. No two updates or deletes have the same marker.
  Tag marker = 0;
  // The `k` of a search.
  uint32_t max_hits = 0;

  bool is_write() const { return kind <= RequestKind::kDelete; }
};

// One item of a reply.
struct Entry {
  int key = 0;
  Version version{};
  double distance = 0;

  bool operator==(const Entry&) const = default;
};

// The content of a reply, without markers.
struct Result {
  bool condition_failed = false;
  // The number of items that were counted, updated or deleted.
  int64_t count = 0;
  // In order of key for an export, and otherwise in the order of the reply.
  std::vector<Entry> entries{};

  bool operator==(const Result&) const = default;
};

enum class Outcome : uint8_t {
  // The call returned a Result, which may be a failed condition.
  kSucceeded,
  // The call failed, and must never take effect.
  kNoEffect,
  // The write may take effect at any time after its invocation, or never.
  kUnknown,
};

struct Operation {
  Request request{};
  Outcome outcome = Outcome::kSucceeded;
  Result result{};
  // Both are measured from the start of the run.
  std::chrono::microseconds invocation_time{};
  std::chrono::microseconds completion_time{};
  // These two are only for diagnostics.
  int node_index = 0;
  std::string error_message{};
};

// Maps each existing marker to the tag of the last write to it.
using Markers = std::map<Tag, Tag>;

// The whole content of a collection.
struct Snapshot {
  State state{};
  Markers markers{};
};

std::string_view GetKindName(RequestKind kind);

// These return one line for a report.
std::string FormatOperation(const Operation& operation);
std::string FormatResult(const Result& result);
std::string FormatState(const State& state);

}  // namespace nearwell::history
