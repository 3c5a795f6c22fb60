#include "storage/column.h"

#include <algorithm>

namespace nearwell {

void Column::AppendFixedRows(std::string_view rows, size_t width, PageWriter& pages,
                             std::vector<Chunk>& chunks) {
  while (!rows.empty()) {
    const std::string_view extent =
        rows.substr(0, std::max<size_t>(pages.page_bytes() / width, 1) * width);
    const uint32_t first = chunks.empty() ? 0 : chunks.back().end_row;
    chunks.push_back(
        {pages.Append(extent), first, static_cast<uint32_t>(first + extent.size() / width)});
    rows.remove_prefix(extent.size());
  }
}

void Column::WriteFixed(std::string_view rows, size_t row_count, PageWriter& pages,
                        ByteWriter& directory) {
  const size_t width = rows.empty() ? 0 : rows.size() / row_count;
  std::vector<Chunk> chunks;
  AppendFixedRows(rows, width, pages, chunks);
  directory.Put(static_cast<uint32_t>(width));
  directory.PutArray(chunks);
}

Status Column::WriteGenerated(size_t row_count, size_t width,
                              absl::FunctionRef<Status(size_t, size_t, char*)> generate,
                              PageWriter& pages, ByteWriter& directory) {
  constexpr size_t kBatchBytes = size_t{4} << 20;
  const size_t batch_size = RoundUp(DivideRoundingUp(kBatchBytes, width),
                                    std::max<size_t>(pages.page_bytes() / width, 1));
  std::vector<Chunk> chunks;
  std::string rows;
  for (size_t first = 0; first < row_count; first += batch_size) {
    const size_t count = std::min(batch_size, row_count - first);
    rows.assign(count * width, '\0');
    RETURN_IF_ERROR(generate(first, count, rows.data()));
    AppendFixedRows(rows, width, pages, chunks);
  }
  directory.Put(static_cast<uint32_t>(width));
  directory.PutArray(chunks);
  return OkStatus();
}

void Column::Write(std::span<const std::string_view> rows, PageWriter& pages,
                   ByteWriter& directory) {
  auto width = static_cast<uint32_t>(rows.empty() ? 0 : rows.front().size());
  for (const std::string_view row : rows) {
    if (row.size() != width) width = kVariableWidth;
  }
  const size_t offset_bytes = width == kVariableWidth ? sizeof(uint32_t) : 0;

  std::vector<Chunk> chunks;
  std::string extent;
  for (uint32_t first = 0, end = 0; width > 0 && first < rows.size(); first = end) {
    for (size_t bytes = offset_bytes; end < rows.size(); ++end) {
      bytes += offset_bytes + rows[end].size();
      if (bytes > pages.page_bytes() && end > first) break;
    }
    extent.assign(offset_bytes * (end - first + 1), '\0');
    for (uint32_t row = first; row <= end; ++row) {
      const auto offset = static_cast<uint32_t>(extent.size());
      std::memcpy(extent.data() + offset_bytes * (row - first), &offset, offset_bytes);
      if (row < end) extent.append(rows[row]);
    }
    chunks.push_back({pages.Append(extent), first, end});
  }
  directory.Put(width);
  directory.PutArray(chunks);
}

uint64_t Column::bytes() const {
  uint64_t total_bytes = 0;
  for (const Chunk& chunk : chunks_) total_bytes += chunk.extent.bytes;
  return total_bytes;
}

bool Column::BatchLoader::Add(uint32_t row) {
  constexpr size_t kMaxRows = 512;
  constexpr size_t kMaxBytes = size_t{512} << 10;
  const PageExtent extent = column_.FindChunk(row).extent;
  if (!column_.file_->IsCached(extent) &&
      (extents_.empty() || extents_.back().first_page != extent.first_page)) {
    extents_.push_back(extent);
    bytes_ += extent.bytes;
  }
  return ++row_count_ < kMaxRows && bytes_ < kMaxBytes;
}

StatusOr<std::vector<PinnedSlice>> Column::BatchLoader::Finish(IoCounters& io) {
  std::ranges::sort(extents_, {}, &PageExtent::first_page);
  extents_.erase(std::ranges::unique(extents_, {}, &PageExtent::first_page).begin(),
                 extents_.end());
  return column_.file_->Load(extents_, column_.kind_, io);
}

bool Column::HasValidSize(const Chunk& chunk) const {
  const size_t row_count = chunk.end_row - chunk.first_row;
  if (width_ == kVariableWidth) return chunk.extent.bytes >= (row_count + 1) * sizeof(uint32_t);
  // GetChunk() requires consecutive chunks, of which all but the last have the same row count.
  const size_t rows_per_chunk = chunks_.front().end_row;
  return chunk.extent.bytes == row_count * width_ &&
         (&chunk == &chunks_.front() ||
          chunk.extent.first_page == (&chunk - 1)->extent.end_page()) &&
         (&chunk == &chunks_.back() ? row_count <= rows_per_chunk : row_count == rows_per_chunk);
}

StatusOr<Column> Column::Open(ByteReader& directory, uint32_t row_count, const PageFile& file,
                              PageKind kind) {
  Column column;
  column.file_ = &file;
  column.kind_ = kind;
  column.width_ = directory.Get<uint32_t>();
  column.chunks_ = directory.GetArray<Chunk>();

  uint32_t covered_rows = 0;
  for (uint32_t i = 0; i < column.chunks_.size(); ++i) {
    const Chunk& chunk = column.chunks_[i];
    if (chunk.first_row != covered_rows || chunk.end_row <= covered_rows ||
        chunk.end_row > row_count || !file.Contains(chunk.extent) || !column.HasValidSize(chunk)) {
      return Error(StatusCode::kDataLoss, "chunk {} of a stored column is malformed", i);
    }
    covered_rows = chunk.end_row;
    if (column.width_ == kVariableWidth) {
      column.skip_index_.resize(DivideRoundingUp(covered_rows, kSkipInterval), i);
    }
  }
  if (column.width_ > 0 && covered_rows != row_count) {
    return Error(StatusCode::kDataLoss, "a stored column has {} rows; expected {}", covered_rows,
                 row_count);
  }
  return column;
}

}  // namespace nearwell
