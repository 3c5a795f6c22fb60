#include "storage/shared_row_reader.h"

#include <algorithm>

namespace nearwell {

Status SharedRowReader::PinExtent(uint32_t row, IoCounters& io) {
  const Column::Chunk& chunk = column_.FindChunk(row);
  ASSIGN_OR_RETURN(pins_.emplace_back(), column_.file_->Pin(chunk.extent, column_.kind_, io));
  const auto end_row = std::min(chunk.end_row, first_row_ + static_cast<uint32_t>(rows_.size()));
  for (uint32_t i = std::max(chunk.first_row, first_row_); i < end_row; ++i) {
    const std::string_view bytes = column_.ExtractRow(chunk, pins_.back().bytes(), i);
    Prefetch(bytes);
    rows_[i - first_row_] = {bytes.data(), &chunk.extent};
  }
  return OkStatus();
}

}  // namespace nearwell
