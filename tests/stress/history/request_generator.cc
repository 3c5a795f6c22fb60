#include "tests/stress/history/request_generator.h"

#include <algorithm>

namespace nearwell::history {

Request RequestGenerator::Generate(Tag tag) {
  Request request = {.kind = PickKind(), .tag = tag};
  if (request.is_write()) {
    FillWrite(request);
  } else if (request.kind == RequestKind::kGet) {
    request.keys = PickKeys(12);
  } else if (random_.PickBoolean(50)) {
    request.filter = PickFilter(kKeyCount);
  }
  if (request.kind == RequestKind::kVectorSearch || request.kind == RequestKind::kTextSearch) {
    request.max_hits = random_.PickInteger(1, 20);
  }
  return request;
}

RequestKind RequestGenerator::PickKind() {
  using enum RequestKind;
  constexpr std::array kMix = {kUpsert, kUpsert,       kUpsert,       kUpsert,
                               kUpdate, kDelete,       kGet,          kExport,
                               kCount,  kVectorSearch, kVectorSearch, kTextSearch};
  const RequestKind kind = kMix[random_.PickIndex(kMix.size())];
  if ((kind == kUpdate || kind == kDelete) && unused_markers_.empty()) return kUpsert;
  return kind == kTextSearch && !has_text_ ? kVectorSearch : kind;
}

std::vector<int> RequestGenerator::PickKeys(int max_count) {
  // Concurrent writes often conflict on these keys. The others last long enough to be sealed.
  constexpr int kHotKeyCount = 8;
  std::vector<int> keys;
  for (const int count = random_.PickInteger(1, max_count); std::ssize(keys) < count;) {
    const int key = random_.PickIndex(random_.PickBoolean(70) ? kHotKeyCount : kKeyCount);
    if (!std::ranges::contains(keys, key)) keys.push_back(key);
  }
  return keys;
}

ColorSet RequestGenerator::PickColors() { return random_.PickInteger(1, (1 << kColorCount) - 1); }

Filter RequestGenerator::PickFilter(int max_key_count) {
  const int key_count = random_.PickInteger(1, max_key_count);
  const int begin_key = random_.PickInteger(0, kKeyCount - key_count);
  return {begin_key, begin_key + key_count, PickColors()};
}

void RequestGenerator::FillWrite(Request& request) {
  const bool is_upsert = request.kind == RequestKind::kUpsert;
  if (random_.PickBoolean(is_upsert ? 10 : 40)) request.filter = PickFilter(12);
  if (is_upsert || !request.filter) request.keys = PickKeys(6);
  if (random_.PickBoolean(25)) request.condition = PickColors() | PickColors();
  if (is_upsert) {
    request.marker = request.tag;
  } else {
    // The oldest marker is the most likely to be in a sealed segment.
    request.marker = unused_markers_.front();
    unused_markers_.pop_front();
  }
}

}  // namespace nearwell::history
