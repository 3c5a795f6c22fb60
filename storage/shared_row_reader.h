#pragma once

#include <vector>

#include "storage/column.h"

namespace nearwell {

// Reads a range of rows for several queries. Each extent is pinned and prefetched on its first use,
// and stays pinned for the reader's lifetime.
class SharedRowReader {
 public:
  // Prepares to read `row_count` rows of `column` from `first_row`.
  SharedRowReader(const Column& column, uint32_t first_row, uint32_t row_count)
      : column_(column), first_row_(first_row), rows_(row_count) {}

  // Returns the first byte of row `first_row` + `index`, and records the access in `io`.
  StatusOr<const char*> Get(uint32_t index, IoCounters& io) {
    if (rows_[index].data == nullptr) [[unlikely]]
      RETURN_IF_ERROR(PinExtent(first_row_ + index, io));
    io.Touch(column_.file_, *rows_[index].extent, column_.kind_);
    return rows_[index].data;
  }

 private:
  struct Row {
    const char* data = nullptr;
    const PageExtent* extent = nullptr;
  };

  Status PinExtent(uint32_t row, IoCounters& io);

  const Column& column_;
  const uint32_t first_row_;
  std::vector<Row> rows_;
  std::vector<PinnedSlice> pins_;
};

}  // namespace nearwell
