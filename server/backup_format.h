// Encodes and decodes the backup framing that docs/storage-format.md specifies.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"

namespace nearwell {

class FrameWriter {
 public:
  // Returns `frame` with its length and checksum, preceded by the file header on the first call.
  std::string EncodeFrame(std::string_view frame);

 private:
  bool started_ = false;
  uint64_t checksum_ = 0;
};

class FrameReader {
 public:
  void AppendBytes(std::string_view bytes);

  // Returns the next frame, which is valid until AppendBytes(), or nullopt if it is incomplete.
  StatusOr<std::optional<std::string_view>> ReadFrame();

  // Returns the number of appended bytes that ReadFrame() has not consumed.
  size_t pending_bytes() const { return buffer_.size() - consumed_bytes_; }
  uint64_t position() const { return discarded_bytes_ + consumed_bytes_; }

 private:
  std::string buffer_;
  size_t consumed_bytes_ = 0;
  uint64_t discarded_bytes_ = 0;  // Counts the bytes erased from the front of `buffer_`.
  uint64_t checksum_ = 0;
};

}  // namespace nearwell
