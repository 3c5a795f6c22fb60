#pragma once

#include <absl/functional/function_ref.h>
#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "base/status.h"
#include "client/cli/progress.h"

namespace nearwell::cli {

enum class Format : uint8_t { kTable, kCsv, kJsonLines };

// Shows control characters as escapes, so that stored text cannot command the terminal.
std::string EscapeControls(std::string_view text);

// Results on standard output: messages as JSON lines, or else the rows that stand for them.
class Output {
 public:
  using Row = std::vector<std::string>;

  Output(Format format, Row header);

  // `add_rows` calls AddRow(), and is called unless the format is JSON lines.
  Status Print(const google::protobuf::Message& message, absl::FunctionRef<void()> add_rows);
  void AddRow(Row row);
  // Returns `text` as a cell. A table shows only the first words of a long text.
  std::string TruncateCell(const std::string& text) const;
  // The progress line is cleared whenever results are printed.
  Progress& progress() { return progress_; }

  // Prints any buffered output. A table ends with `footer`, if there is one.
  Status Finish(std::string_view footer = {});

 private:
  void LayOutTable();
  Status Flush();

  Format format_;
  const bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::vector<Row> table_;      // Rows that wait to be aligned.
  std::vector<size_t> widths_;  // A column that has had no value yet is left out.
  Row header_;
  std::string buffer_;
  Progress progress_;
};

// Prints on standard error those of the server's `warnings` that have not been printed yet.
void ReportWarnings(const google::protobuf::RepeatedPtrField<std::string>& warnings);

// Prints the result of a command that has no rows: `sentence`, or `reply` as JSON lines.
Status Report(Format format, const google::protobuf::Message& reply, std::string_view sentence);

}  // namespace nearwell::cli
