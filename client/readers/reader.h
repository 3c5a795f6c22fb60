// Reads users' files a row at a time. docs/files.md specifies each format.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/readers/input.h"
#include "client/readers/read_options.h"

namespace nearwell::cli {

class Reader {
 public:
  // Formats a row_number() for a message, as in "line 3". It may outlive the reader.
  using RowFormatter = std::function<std::string(uint64_t row_number)>;

  virtual ~Reader() = default;

  // Adds every cell of a table's attribute columns to ReadOptions::column_profiles, without
  // consuming a row. Returns the names of those columns, or nullopt if the format has no fixed
  // columns.
  virtual StatusOr<std::optional<std::vector<std::string>>> ProfileColumns() {
    return std::nullopt;
  }
  // Sets the types of those columns. It follows ProfileColumns() of every file, and precedes
  // Next().
  virtual Status ChooseColumnTypes() { return OkStatus(); }

  // Fills in the empty `row`, or returns false at the end of the file. INVALID_ARGUMENT means that
  // this row is bad and that the next can be read. Any other error is final.
  virtual StatusOr<bool> Next(Row& row) = 0;

  // Identifies the row of the last call to Next().
  virtual uint64_t row_number() const = 0;
  virtual RowFormatter row_formatter() const {
    return [](uint64_t line) { return fmt::format("line {}", line); };
  }
  virtual ReadProgress progress() const = 0;
  // Whether the ids are paths or row labels, which another file may use for different items.
  virtual bool has_implicit_ids() const { return false; }
  // What the file declares about its objects. It is known as soon as the file is open.
  virtual ObjectSchema schema() const { return {}; }
};

using OpenedReader = StatusOr<std::unique_ptr<Reader>>;

// Selects the format by `options`, else by the extension, else by the first bytes.
OpenedReader OpenReader(const std::string& path, const ReadOptions& options);
OpenedReader OpenReader(Input input, const std::string& name, const ReadOptions& options);

// Returns the valid values of ReadOptions::format, separated by commas.
std::string ListFormats();

}  // namespace nearwell::cli
