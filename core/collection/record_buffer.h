#pragma once

#include <memory_resource>
#include <span>
#include <vector>

#include "core/search/segment.h"
#include "storage/record.h"

namespace nearwell {

// Returns the contribution of `item` to Segment::item_bytes: its size plus the overhead of a
// build, in which the index of its attributes takes about as much as they do.
inline size_t EstimateBuildBytes(const ItemView& item) {
  return item.bytes() + item.attributes.size() + 96;
}

// Owns copies of records, with each object aligned as a Space requires.
class RecordBuffer {
 public:
  void Add(const Record& record);
  // Adds the live items of `view` in sequence order.
  Status AddLive(const SegmentView& view);

  std::vector<Record>& records() { return records_; }
  size_t item_bytes() const { return item_bytes_; }
  void Clear();

 private:
  std::string_view CopyToArena(std::string_view bytes, size_t alignment);

  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Record> records_;
  size_t item_bytes_ = 0;
};

}  // namespace nearwell
