#pragma once

#include "client/readers/formats.h"

namespace nearwell::cli {

// A reader of files with a row on each line. It skips blank lines.
class LineReader : public Reader {
 public:
  explicit LineReader(TextBuffer text) : text_(std::move(text)) {}

  StatusOr<bool> Next(Row& row) final {
    while (true) {
      line_number_ = text_.line();
      ASSIGN_OR_RETURN(std::optional<std::string_view> line, text_.NextLine());
      if (!line) return false;
      // Concatenated files keep their byte order marks.
      if (line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
      if (Trim(*line).empty()) continue;
      StatusOr<bool> is_row = ParseLine(*line, row);
      if (!is_row.ok() || *is_row) return is_row;
    }
  }

  uint64_t row_number() const final { return line_number_; }
  ReadProgress progress() const final { return text_.progress(); }

 protected:
  // Whether `line`, as given to ParseLine(), is the last of the file and has no line end.
  bool IsUnterminated(std::string_view line) const { return line.end() == text_.text().begin(); }

 private:
  // Returns false if `line` holds no row. `line` has not been validated as UTF-8.
  virtual StatusOr<bool> ParseLine(std::string_view line, Row& row) = 0;

  TextBuffer text_;
  uint64_t line_number_ = 0;
};

}  // namespace nearwell::cli
