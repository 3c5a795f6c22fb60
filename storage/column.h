#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "storage/page_file.h"

namespace nearwell {

// Stores one byte string per row, packed into extents of one page (or of one row, if that is
// larger) to limit read amplification. Fixed-width rows are contiguous. With variable-width rows,
// an extent starts with the 32-bit offsets of its rows and of its end.
class Column {
 public:
  // Loads the uncached pages of several rows in one batched read.
  class BatchLoader {
   public:
    explicit BatchLoader(const Column& column) : column_(column) {}

    // Adds `row` to the batch. Returns whether the batch has capacity for more rows.
    bool Add(uint32_t row);
    // Reads the batch. Its extents stay pinned for the lifetime of the result.
    StatusOr<std::vector<PinnedSlice>> Finish(IoCounters& io);

   private:
    const Column& column_;
    std::vector<PageExtent> extents_;
    size_t row_count_ = 0;
    size_t bytes_ = 0;
  };

  // Writes `rows` to `pages`, and the metadata that Open() reads to `directory`.
  static void Write(std::span<const std::string_view> rows, PageWriter& pages,
                    ByteWriter& directory);
  // Like Write(), for `row_count` contiguous rows of equal width.
  static void WriteFixed(std::string_view rows, size_t row_count, PageWriter& pages,
                         ByteWriter& directory);

  // Like WriteFixed(), for rows that need not be in memory together. generate(first, count, out)
  // writes some of them over zeros.
  static Status WriteGenerated(size_t row_count, size_t width,
                               absl::FunctionRef<Status(size_t, size_t, char*)> generate,
                               PageWriter& pages, ByteWriter& directory);

  // `file` must outlive the column.
  static StatusOr<Column> Open(ByteReader& directory, uint32_t row_count, const PageFile& file,
                               PageKind kind);

  StatusOr<PinnedSlice> Get(uint32_t row, IoCounters& io) const {
    if (width_ == 0) return PinnedSlice();
    const Chunk chunk = GetChunk(row);
    ASSIGN_OR_RETURN(PinnedSlice pinned, file_->Pin(chunk.extent, kind_, io));
    pinned.SetBytes(ExtractRow(chunk, pinned.bytes(), row));
    return pinned;
  }

  bool GetIfCached(uint32_t row, IoCounters& io, PinnedSlice& pinned) const {
    if (width_ == 0) {
      pinned = {};
      return true;
    }
    const Chunk chunk = GetChunk(row);
    if (!file_->PinIfCached(chunk.extent, kind_, io, pinned)) return false;
    pinned.SetBytes(ExtractRow(chunk, pinned.bytes(), row));
    return true;
  }

  // Prefetches what Get() reads in order to find `row`, if the rows have a fixed width.
  void PrefetchLocation(uint32_t row) const {
    if (width_ != 0 && width_ != kVariableWidth)
      file_->PrefetchFrame(GetChunk(row).extent.first_page);
  }

  // Records in `io` an access to `row_count` rows from `first_row`, which another query has read on
  // behalf of this one.
  void Touch(uint32_t first_row, uint32_t row_count, IoCounters& io) const {
    for (const Chunk* chunk = &FindChunk(first_row); chunk <= &FindChunk(first_row + row_count - 1);
         ++chunk) {
      io.Touch(file_, chunk->extent, kind_);
    }
  }

  uint64_t bytes() const;
  uint32_t pages() const {
    return chunks_.empty() ? 0
                           : chunks_.back().extent.end_page() - chunks_.front().extent.first_page;
  }

 private:
  friend class ColumnReader;
  friend class SharedRowReader;

  static constexpr uint32_t kVariableWidth = UINT32_MAX;
  static constexpr uint32_t kSkipInterval = 32;

  struct Chunk {
    PageExtent extent;
    uint32_t first_row;
    uint32_t end_row;
  };

  // Appends `rows`, which follow those of `chunks`.
  static void AppendFixedRows(std::string_view rows, size_t width, PageWriter& pages,
                              std::vector<Chunk>& chunks);
  bool HasValidSize(const Chunk& chunk) const;

  const Chunk& FindChunk(uint32_t row) const {
    if (width_ != kVariableWidth) return chunks_[row / chunks_.front().end_row];
    const Chunk* chunk = &chunks_[skip_index_[row / kSkipInterval]];
    while (chunk->end_row <= row) ++chunk;
    return *chunk;
  }

  // Equals FindChunk(), but computes a chunk of fixed-width rows, which saves a cache miss.
  Chunk GetChunk(uint32_t row) const {
    if (width_ == kVariableWidth) return FindChunk(row);
    if (row >= chunks_.back().first_row) return chunks_.back();
    const auto [extent, first_row, row_count] = chunks_.front();
    const uint32_t index = row / row_count;
    return {{extent.first_page + index * extent.pages, extent.pages, extent.bytes},
            index * row_count,
            (index + 1) * row_count};
  }

  std::string_view ExtractRow(const Chunk& chunk, std::string_view extent, uint32_t row) const {
    const size_t index = row - chunk.first_row;
    if (width_ != kVariableWidth) return {extent.data() + index * width_, width_};
    const std::span<const uint32_t> offsets = AsSpan<uint32_t>(extent);
    const size_t end = std::min<size_t>(offsets[index + 1], extent.size());
    const size_t begin = std::min<size_t>(offsets[index], end);
    return {extent.data() + begin, end - begin};
  }

  const PageFile* file_ = nullptr;
  PageKind kind_ = PageKind::kItem;
  uint32_t width_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<uint32_t> skip_index_;  // The chunk index of every kSkipInterval-th row.
};

// Reads nearby rows, keeping the current extent pinned between calls.
class ColumnReader {
 public:
  // Returns the bytes of `row`, which are valid until the next call.
  StatusOr<std::string_view> Get(const Column& column, uint32_t row, IoCounters& io) {
    if (column.width_ == 0) return std::string_view();
    if (&column != column_ || row < chunk_.first_row || row >= chunk_.end_row) {
      const Column::Chunk& chunk = column.FindChunk(row);
      ASSIGN_OR_RETURN(extent_, column.file_->Pin(chunk.extent, column.kind_, io));
      column_ = &column;
      chunk_ = chunk;
    }
    return column.ExtractRow(chunk_, extent_.bytes(), row);
  }

  // Returns the rows in [`row`, `end_row`) that share an extent with `row`. `column` must have a
  // fixed width. The bytes are valid until the next call.
  StatusOr<std::string_view> GetRun(const Column& column, uint32_t row, uint32_t end_row,
                                    IoCounters& io) {
    ASSIGN_OR_RETURN(const std::string_view first, Get(column, row, io));
    if (column.width_ == Column::kVariableWidth) return first;
    return std::string_view(first.data(), first.size() * (std::min(end_row, chunk_.end_row) - row));
  }

 private:
  const Column* column_ = nullptr;
  Column::Chunk chunk_{};
  PinnedSlice extent_;
};

}  // namespace nearwell
