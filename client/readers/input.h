#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/status.h"

namespace nearwell::cli {

inline constexpr std::string_view kStandardInput = "-";

// The position of a reader in its file, counted before decompression.
struct ReadProgress {
  uint64_t bytes_read = 0;
  uint64_t total_bytes = 0;  // Zero if the size is unknown.
};

// A sequential stream of bytes. It never fails with INVALID_ARGUMENT, which denotes a bad row.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills `buffer`, except at the end of the stream, and returns the byte count.
  virtual StatusOr<size_t> Read(std::span<char> buffer) = 0;
  virtual ReadProgress progress() const = 0;
  // The descriptor of a regular file that holds exactly these bytes, if there is one.
  virtual std::optional<int> descriptor() const { return std::nullopt; }
};

// A ByteSource with buffering, lookahead and optional random access.
class Input {
 public:
  // Opens a file, a pipe or standard input, and decompresses it if it is gzipped.
  static StatusOr<Input> Open(const std::string& path);

  explicit Input(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  // Fills `buffer`, except at the end of the input, and returns the byte count.
  StatusOr<size_t> Read(std::span<char> buffer);
  // Returns the next `size` bytes, or as many as remain, without consuming them.
  StatusOr<std::string_view> Peek(size_t size);

  ReadProgress progress() const { return source_->progress(); }
  std::optional<int> descriptor() const { return source_->descriptor(); }
  // The number of unread bytes. It is known whenever descriptor() is.
  std::optional<uint64_t> remaining() const;

  // Ensures that there is a descriptor(), by copying a pipe or a decompressed stream to an unnamed
  // temporary file.
  Status MakeSeekable();
  // Returns an independent reader of the unread bytes, which is valid until this one is used. It
  // calls MakeSeekable() first.
  StatusOr<Input> Duplicate();
  // Fills `buffer` from `offset` bytes after the read position. Requires a descriptor().
  Status ReadAt(uint64_t offset, std::span<char> buffer) const;

 private:
  std::string_view buffered() const { return std::string_view(buffer_).substr(buffer_offset_); }

  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t buffer_offset_ = 0;  // The bytes before it have been consumed.
};

}  // namespace nearwell::cli
