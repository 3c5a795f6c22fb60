#pragma once

#include <deque>

#include "tests/stress/history/operation.h"
#include "tests/stress/history/random.h"

namespace nearwell::history {

// Generates the requests of one client.
class RequestGenerator {
 public:
  RequestGenerator(bool has_text, Random random) : has_text_(has_text), random_(random) {}

  Request Generate(Tag tag);
  // Makes the marker of an acknowledged upsert available to one later update or delete.
  void AddMarker(Tag marker) { unused_markers_.push_back(marker); }

 private:
  RequestKind PickKind();
  std::vector<int> PickKeys(int max_count);
  ColorSet PickColors();
  Filter PickFilter(int max_key_count);
  void FillWrite(Request& request);

  bool has_text_;
  Random random_;
  std::deque<Tag> unused_markers_;
};

}  // namespace nearwell::history
