// JSON Lines, and JSON: an array of rows, alone or within an object, or rows one after another.
#include <algorithm>

#include "client/readers/json/data_frame.h"
#include "client/readers/json/outline.h"
#include "client/readers/json/row_parser.h"
#include "client/readers/line_reader.h"

namespace nearwell::cli {
namespace {

class JsonLinesReader final : public LineReader {
 public:
  JsonLinesReader(TextBuffer text, JsonRowParser parser)
      : LineReader(std::move(text)), parser_(std::move(parser)) {}

  ObjectSchema schema() const override { return parser_.schema(); }

 private:
  StatusOr<bool> ParseLine(std::string_view line, Row& row) override {
    RETURN_IF_ERROR(parser_.Parse(line, row));
    return true;
  }

  JsonRowParser parser_;
};

// Whether the value is an array of rows, rather than a vector.
bool HoldsRows(std::string_view value) {
  return value.starts_with('[') && SkipSpace(value.substr(1)).find_first_of("{[\"]") == 0;
}

// Beside other members, an array of strings is more likely an attribute.
bool HoldsNestedRows(const JsonMember& member) {
  return member.value.starts_with('[') &&
         SkipSpace(member.value.substr(1)).find_first_of("{[") == 0;
}

bool IsNonEmptyArray(const JsonMember& member) {
  return member.value.starts_with('[') && !SkipSpace(member.value.substr(1)).starts_with(']');
}

class JsonReader final : public Reader {
 public:
  // `prefix_size` is the length of the text before the array, if that lies within an object.
  JsonReader(TextBuffer text, size_t prefix_size, JsonRowParser parser)
      : text_(std::move(text)), parser_(std::move(parser)), is_wrapped_(prefix_size > 0) {
    Consume(prefix_size);
  }

  StatusOr<bool> Next(Row& row) override {
    while (true) {
      ASSIGN_OR_RETURN(const std::string_view rest, Peek());
      line_number_ = text_.line();
      if (rest.empty()) {
        if (state_ == State::kOutside) return false;
        return absl::DataLossError("unexpected end of file inside the array");
      }
      if (state_ == State::kOutside ? HoldsRows(rest)
                                    : state_ == State::kAfterRow && rest[0] == ',') {
        state_ = State::kBeforeRow;
      } else if (state_ != State::kOutside && rest[0] == ']') {
        state_ = State::kOutside;
        if (is_wrapped_) return CheckRestOfWrapper();
      } else if (state_ != State::kAfterRow) {
        return ReadRow(row);
      } else {
        return Error(StatusCode::kDataLoss, "expected , or ] but found {}", Quote(rest));
      }
      Consume(1);
    }
  }

  // A whole file may be one line, so a row's position goes with it.
  uint64_t row_number() const override {
    return line_number_ << kRowBits | (row_count_ & kRowMask);
  }
  RowFormatter row_formatter() const override {
    return [](uint64_t number) {
      return fmt::format("line {} (value {})", number >> kRowBits, number & kRowMask);
    };
  }
  ReadProgress progress() const override { return text_.progress(); }
  ObjectSchema schema() const override { return parser_.schema(); }

 private:
  enum class State : uint8_t { kOutside, kBeforeRow, kAfterRow };
  static constexpr int kRowBits = 30;
  static constexpr uint64_t kRowMask = (uint64_t{1} << kRowBits) - 1;

  std::string_view Consume(size_t bytes) {
    const std::string_view consumed = text_.text().substr(0, bytes);
    text_.Consume(bytes, CountLineEnds(consumed));
    return consumed;
  }

  // Skips white space, and leaves enough text to see how the next value starts.
  StatusOr<std::string_view> Peek() {
    while (!text_.at_end() && SkipSpace(text_.text()).size() < 1024)
      RETURN_IF_ERROR(text_.Extend());
    Consume(text_.text().size() - SkipSpace(text_.text()).size());
    return text_.text();
  }

  StatusOr<bool> ReadRow(Row& row) {
    ++row_count_;
    if (state_ == State::kBeforeRow) state_ = State::kAfterRow;
    std::optional<size_t> length;
    while (!(length = FindValueEnd(text_.text(), text_.at_end()))) {
      if (text_.at_end()) return absl::DataLossError("unexpected end of file inside this value");
      RETURN_IF_ERROR(text_.Extend());
    }
    RETURN_IF_ERROR(parser_.Parse(Consume(*length), row));
    return true;
  }

  // Fails if the wrapper has another array, whose rows would be ignored.
  StatusOr<bool> CheckRestOfWrapper() {
    while (!text_.at_end()) RETURN_IF_ERROR(text_.Extend());
    std::string_view rest = SkipSpace(Consume(text_.text().size()).substr(1));
    if (rest.starts_with(',')) rest.remove_prefix(1);
    const std::string object = fmt::format("{{{}", Trim(rest));

    if (FindValueEnd(object, true) == object.size() &&
        std::ranges::none_of(ListMembers(object), IsNonEmptyArray)) {
      return false;
    }
    return absl::DataLossError(
        "expected the end of the object that encloses the array, and no second array");
  }

  TextBuffer text_;
  JsonRowParser parser_;
  bool is_wrapped_;
  State state_ = State::kOutside;
  uint64_t line_number_ = 0;
  uint64_t row_count_ = 0;
};

// Returns the array of rows in {"items": [...]}, or nullopt if the first value is no such wrapper.
StatusOr<std::optional<JsonMember>> FindWrappedRows(const TextBuffer& text,
                                                    const ReadOptions& options) {
  if (!SkipSpace(text.text()).starts_with('{')) return std::nullopt;
  const std::string_view start = SkipSpace(text.text());
  const size_t length = FindValueEnd(start, true).value_or(start.size());
  if (!SkipSpace(start.substr(length)).empty()) return std::nullopt;
  std::optional<JsonMember> rows;
  const std::vector<JsonMember> members = ListMembers(start);
  for (const JsonMember& member : members) {
    const bool holds_rows = members.size() == 1 ? HoldsRows(member.value) : HoldsNestedRows(member);
    if (!holds_rows && (options.AnyObjectName(std::bind_front(EqualsIgnoreCase, member.name)) ||
                        EqualsIgnoreCase(member.name, options.id_name()))) {
      return std::nullopt;
    }
    if (holds_rows) rows = member;
  }
  // Another array would be more rows, or a column of them.
  for (const JsonMember& member : members) {
    if (!rows || !IsNonEmptyArray(member) || member.name == rows->name) continue;
    return InvalidArgument("both {} and {} are arrays; {}", Quote(member.name), Quote(rows->name),
                           kExpectedRows);
  }
  return rows;
}

// Returns whether the first line is one complete row. Reading by line then confines a syntax error
// to its row.
bool StartsAsLines(const TextBuffer& text) {
  const std::string_view start = SkipSpace(text.text());
  const std::string_view line = Trim(start.substr(0, start.find_first_of("\r\n")));
  return !HoldsRows(start) && FindValueEnd(line, true) == line.size();
}

// Returns the first complete rows of `text`, which starts with an array of rows or with a row.
std::vector<std::string_view> SampleRows(std::string_view text, bool at_end) {
  std::vector<std::string_view> rows;
  if (HoldsRows(text)) text = SkipSpace(text.substr(1));
  while (rows.size() < kSampleRowCount && !text.empty() && !text.starts_with(']')) {
    const std::optional<size_t> length = FindValueEnd(text, at_end);
    if (!length) break;
    rows.push_back(text.substr(0, *length));
    text = SkipSpace(text.substr(*length));
    if (text.starts_with(',')) text = SkipSpace(text.substr(1));
  }
  return rows;
}

OpenedReader OpenJsonReader(TextBuffer text, const ReadOptions& options, bool named_as_lines) {
  // The first value shows the file's structure, so as much of it as is reasonable is buffered.
  while (!text.at_end() && text.text().size() < kMaxRowBytes / 4 &&
         !FindValueEnd(SkipSpace(text.text()), false)) {
    RETURN_IF_ERROR(text.Extend());
  }
  if (StartsAsDataFrame(text.text())) return OpenDataFrame(std::move(text), options);
  ASSIGN_OR_RETURN(const std::optional<JsonMember> rows, FindWrappedRows(text, options));
  if (rows) options.on_notice(fmt::format("using the rows from {}", Quote(rows->name)));
  const std::string_view start = rows ? rows->value : SkipSpace(text.text());
  const bool is_indented = start.find_first_of("\r\n") == 1;
  JsonRowParser parser(options);
  if (!rows && (StartsAsLines(text) || (named_as_lines && !is_indented && !HoldsRows(start)))) {
    RETURN_IF_ERROR(parser.InferLayout(text.PeekLines(kSampleRowCount)));
    return std::make_unique<JsonLinesReader>(std::move(text), std::move(parser));
  }
  RETURN_IF_ERROR(parser.InferLayout(SampleRows(start, text.at_end())));
  const size_t prefix_size = rows ? start.data() - text.text().data() : 0;
  return std::make_unique<JsonReader>(std::move(text), prefix_size, std::move(parser));
}

}  // namespace

OpenedReader OpenJson(TextBuffer text, const ReadOptions& options) {
  return OpenJsonReader(std::move(text), options, /*named_as_lines=*/false);
}

OpenedReader OpenJsonLines(TextBuffer text, const ReadOptions& options) {
  return OpenJsonReader(std::move(text), options, /*named_as_lines=*/true);
}

}  // namespace nearwell::cli
