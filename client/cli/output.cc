#include "client/cli/output.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <cstdio>
#include <set>

#include "base/rpc/json_writer.h"
#include "base/text.h"
#include "client/readers/csv/formula.h"

namespace nearwell::cli {
namespace {

// A table is aligned this many rows at a time, so that a long one needs little memory.
constexpr size_t kRowsPerPage = 10'000;
constexpr size_t kBufferBytes = size_t{64} << 10;

// Returns the width in terminal columns, which fmt reveals through the amount of padding.
size_t GetDisplayWidth(const std::string& text) {
  return 2 * text.size() - fmt::formatted_size("{:<{}}", text, text.size());
}

// Returns the bidirectional control character at the start of `text`, or 0 if there is none.
char32_t DecodeBidiControl(std::string_view text) {
  if (text.size() < 3 || text[0] != '\xE2') return 0;
  const char32_t code = 0x2000 | (text[1] & 0x3F) << 6 | (text[2] & 0x3F);
  return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ? code : 0;
}

std::string FormatCsvCell(std::string text) {
  text = EscapeFormula(std::move(text));
  const bool padded = text.starts_with(' ') || text.ends_with(' ');
  if (!padded && text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  return fmt::format("\"{}\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

}  // namespace

std::string EscapeControls(std::string_view text) {
  std::string printable;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too.
    if (byte == 0xC2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xA0) {
      printable += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
    } else if (const char32_t control = DecodeBidiControl(text.substr(i))) {
      printable += fmt::format("\\u{:04x}", static_cast<uint32_t>(control));
      i += 2;
    } else if (byte < 0x20 || byte == 0x7F) {
      printable += byte == '\n' ? "\\n" : fmt::format("\\u{:04x}", byte);
    } else {
      printable += text[i];
    }
  }
  return printable;
}

Output::Output(Format format, Row header)
    : format_(format), widths_(header.size()), header_(std::move(header)) {
  if (format == Format::kCsv) AddRow(header_);
}

Status Output::Print(const google::protobuf::Message& message, absl::FunctionRef<void()> add_rows) {
  if (format_ == Format::kJsonLines) {
    const size_t start = buffer_.size();
    AppendJson(message, buffer_);
    // What JSON leaves unescaped, EscapeControls() escapes as JSON would.
    if (on_terminal_)
      buffer_.replace(start, std::string::npos, EscapeControls(buffer_.substr(start)));
    buffer_ += '\n';
  } else {
    add_rows();
  }
  return buffer_.size() < kBufferBytes ? OkStatus() : Flush();
}

void Output::AddRow(Row row) {
  if (format_ == Format::kCsv) {
    for (std::string& cell : row) {
      buffer_.append(FormatCsvCell(on_terminal_ ? EscapeControls(cell) : std::move(cell)))
          .push_back(',');
    }
    buffer_.back() = '\n';
    return;
  }
  for (size_t i = 0; i < row.size(); ++i) {
    row[i] = EscapeControls(row[i]);
    if (!row[i].empty()) {
      widths_[i] = std::max({widths_[i], GetDisplayWidth(row[i]), header_[i].size()});
    }
  }
  table_.push_back(std::move(row));
  if (table_.size() == kRowsPerPage) LayOutTable();
}

std::string Output::TruncateCell(const std::string& text) const {
  constexpr size_t kExcerptBytes = 60;
  if (format_ != Format::kTable || text.size() <= kExcerptBytes) return text;
  return TruncateUtf8(
      absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()), " "),
      kExcerptBytes);
}

void Output::LayOutTable() {
  if (table_.empty()) return;
  table_.insert(table_.begin(), header_);
  for (const Row& row : table_) {
    size_t gap = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths_[i] == 0) continue;
      if (!row[i].empty()) buffer_.append(std::exchange(gap, 0), ' ').append(row[i]);
      gap += widths_[i] - GetDisplayWidth(row[i]) + 2;
    }
    buffer_ += '\n';
  }
  table_.clear();
}

Status Output::Finish(std::string_view footer) {
  LayOutTable();
  if (format_ == Format::kTable && !footer.empty()) buffer_.append(footer).push_back('\n');
  return Flush();
}

Status Output::Flush() {
  progress_.Show("");
  const bool written = std::fwrite(buffer_.data(), 1, buffer_.size(), stdout) == buffer_.size() &&
                       std::fflush(stdout) == 0;
  buffer_.clear();
  return written ? OkStatus() : absl::ErrnoToStatus(errno, "cannot write the output");
}

void ReportWarnings(const google::protobuf::RepeatedPtrField<std::string>& warnings) {
  static std::set<std::string> reported;
  for (const std::string& warning : warnings) {
    if (reported.insert(warning).second) Warn(warning);
  }
}

Status Report(Format format, const google::protobuf::Message& reply, std::string_view sentence) {
  Output output(format == Format::kJsonLines ? format : Format::kTable, {});
  RETURN_IF_ERROR(output.Print(reply, [] {}));
  return output.Finish(sentence);
}

}  // namespace nearwell::cli
