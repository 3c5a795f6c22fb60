#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/readers/input.h"

struct UConverter;

namespace nearwell::cli {

// The maximum size of one row of a text file. Any item that can be stored fits.
inline constexpr size_t kMaxRowBytes = size_t{32} << 20;

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Fails unless `bytes` is valid UTF-8 with no NUL.
Status ValidateText(std::string_view bytes);

// Holds the unconsumed part of a text file that has been read, as UTF-8 with no byte order mark.
class TextBuffer {
 public:
  // A byte order mark takes precedence over `encoding`. UTF-8, the default, is not validated here,
  // so that a reader can reject single rows.
  static StatusOr<TextBuffer> Open(Input input, const std::optional<std::string>& encoding);

  // Returns an independent buffer for the rest of the file. See Input::Duplicate().
  StatusOr<TextBuffer> Duplicate();

  // The view is valid until Extend() or NextLine().
  std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  // Whether text() runs to the end of the file.
  bool at_end() const { return at_end_; }
  // The number of the line on which text() starts.
  uint64_t line() const { return line_; }
  ReadProgress progress() const { return input_.progress(); }

  // Grows text() geometrically, so that rescanning a long row takes linear time in total. Fails if
  // text() already exceeds kMaxRowBytes.
  Status Extend();
  void Consume(size_t bytes, uint64_t line_ends) {
    begin_ += bytes;
    line_ += line_ends;
  }
  // Consumes a line that ends in LF, CR LF or CR. Returns nullopt at the end of the file.
  StatusOr<std::optional<std::string_view>> NextLine();
  // Returns up to `max_count` complete, non-blank lines of text(), trimmed and not consumed.
  std::vector<std::string_view> PeekLines(size_t max_count) const;

 private:
  using Converter = std::unique_ptr<UConverter, void (*)(UConverter*)>;

  TextBuffer(Input input, Converter converter)
      : input_(std::move(input)), converter_(std::move(converter)) {}

  // These append up to `bytes` bytes of input as UTF-8, and return the number that they read.
  StatusOr<size_t> ReadPlain(size_t bytes);
  StatusOr<size_t> ReadEncoded(size_t bytes);

  Input input_;
  Converter converter_;
  std::string buffer_;  // There is a NUL at `end_`.
  size_t begin_ = 0;
  size_t end_ = 0;
  bool at_end_ = false;
  uint64_t line_ = 1;
};

// Counts LF, CR LF and CR.
uint64_t CountLineEnds(std::string_view text);

}  // namespace nearwell::cli
