#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/readers/reader.h"
#include "client/readers/text_buffer.h"

namespace nearwell::cli {

// The first non-blank rows of a table, from which its layout is inferred.
struct CsvSample {
  struct Line {
    std::vector<std::string> cells;
    uint64_t number;  // The line number in the file.
    size_t offset;    // The byte offset in TextBuffer::text().
    bool follows_blank;

    std::string_view operator[](size_t column) const {
      return column < cells.size() ? std::string_view(cells[column]) : "";
    }
    size_t CountNonEmpty() const;
    // Returns whether a cell is the name of a column that would hold an object.
    // An object may be named by a list of columns.
    bool NamesObject(const ReadOptions& options) const;
    bool Contains(std::string_view name) const;
  };

  char separator;
  std::vector<Line> lines{};
  size_t width = 0;  // The most frequent number of cells.

  // Splits at the separator of `options`, or else at the one that gives the most regular rows.
  static CsvSample Read(const TextBuffer& text, const ReadOptions& options);

  // Returns whether every line from the index `first_line` has `width` cells.
  bool IsRegular(size_t first_line = 0) const;
};

// Returns text such as `separated by ";"`, for messages.
std::string DescribeSeparator(char separator);

// kCode is text that contains a digit, as many ids do.
enum class CellKind : uint8_t { kEmpty, kNumber, kList, kCode, kText };

CellKind ClassifyCell(std::string_view cell);
// Returns the kind of most of the column's non-empty cells.
CellKind ClassifyColumn(std::span<const CsvSample::Line> lines, size_t column);

}  // namespace nearwell::cli
