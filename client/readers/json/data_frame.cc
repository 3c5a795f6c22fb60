#include "client/readers/json/data_frame.h"

#include <algorithm>

#include "client/readers/json/outline.h"
#include "client/readers/json/row_parser.h"

namespace nearwell::cli {
namespace {

// Returns the members of `object`. Fails if it has any other text, which would be ignored.
StatusOr<std::vector<JsonMember>> ListAllMembers(std::string_view object) {
  std::vector<JsonMember> members = ListMembers(object);
  const char* const rest = members.empty() ? object.begin() + 1 : members.back().value.end();
  if (object.starts_with('{') && Trim({rest, object.end()}) == "}") return members;
  return InvalidArgument("the JSON object {} is malformed or truncated", Quote(object));
}

// Transposes each row into a JSON object for JsonRowParser.
class DataFrameReader final : public Reader {
 public:
  DataFrameReader(TextBuffer text, const ReadOptions& options)
      : text_(std::move(text)), parser_(options) {}

  Status Initialize(const ReadOptions& options) {
    ASSIGN_OR_RETURN(columns_, ListAllMembers(SkipSpace(text_.text())));
    for (const JsonMember& column : columns_) {
      ASSIGN_OR_RETURN(cells_.emplace_back(), ListAllMembers(column.value));
      if (!std::ranges::equal(cells_.back(), cells_[0], {}, &JsonMember::name, &JsonMember::name)) {
        return InvalidArgument("column {} has different row labels from {}; {}", Quote(column.name),
                               Quote(columns_[0].name), kExpectedRows);
      }
    }
    const auto contains = [](std::span<const JsonMember> members, const std::string& name) {
      return std::ranges::any_of(members, std::bind_front(EqualsIgnoreCase, name),
                                 &JsonMember::name);
    };
    const auto has_expected_name = [&](std::span<const JsonMember> members) {
      return contains(members, options.id_name()) || contains(members, options.object_name());
    };
    if (!has_expected_name(columns_) && has_expected_name(cells_[0])) {
      return InvalidArgument("the JSON object is keyed by row (pandas' orient=\"index\"); {}",
                             kExpectedRows);
    }
    labels_are_ids_ = !options.id && !contains(columns_, options.id_name());
    if (labels_are_ids_) options.on_notice("using the ids from the data frame's index");
    std::vector<std::string> sample;
    while (sample.size() < std::min(row_count(), kSampleRowCount)) {
      sample.push_back(FormatRow(sample.size()));
    }
    return parser_.InferLayout(std::vector<std::string_view>(sample.begin(), sample.end()));
  }

  StatusOr<bool> Next(Row& row) override {
    if (next_index_ == row_count()) return false;
    RETURN_IF_ERROR(parser_.Parse(FormatRow(next_index_++), row));
    return true;
  }

  uint64_t row_number() const override { return std::max<size_t>(next_index_, 1) - 1; }
  RowFormatter row_formatter() const override { return FormatRowIndex; }
  ReadProgress progress() const override { return text_.progress(); }
  bool has_implicit_ids() const override { return labels_are_ids_; }
  ObjectSchema schema() const override { return parser_.schema(); }

 private:
  size_t row_count() const { return cells_[0].size(); }

  std::string FormatRow(size_t index) const {
    std::string row = labels_are_ids_ ? fmt::format(R"({{"id":"{}",)", cells_[0][index].name) : "{";
    for (size_t i = 0; i < columns_.size(); ++i) {
      fmt::format_to(std::back_inserter(row), "\"{}\":{},", columns_[i].name,
                     cells_[i][index].value);
    }
    row.back() = '}';
    return row;
  }

  TextBuffer text_;
  JsonRowParser parser_;
  std::vector<JsonMember> columns_;
  std::vector<std::vector<JsonMember>> cells_;  // Indexed by column, and then by row.
  bool labels_are_ids_ = false;
  size_t next_index_ = 0;
};

}  // namespace

bool StartsAsDataFrame(std::string_view text) {
  text = SkipSpace(text);
  if (!text.starts_with('{')) return false;
  if (!SkipSpace(text.substr(FindValueEnd(text, true).value_or(text.size()))).empty()) return false;
  const std::vector<JsonMember> members = ListMembers(text);
  return !members.empty() && std::ranges::all_of(members, [](const JsonMember& member) {
    return member.value.starts_with('{');
  });
}

OpenedReader OpenDataFrame(TextBuffer text, const ReadOptions& options) {
  while (!text.at_end() && text.text().size() <= kMaxRowBytes) RETURN_IF_ERROR(text.Extend());
  if (text.text().size() > kMaxRowBytes) {
    return InvalidArgument("the limit for JSON that is keyed by column is {} MiB; {}",
                           kMaxRowBytes >> 20, kExpectedRows);
  }
  auto reader = std::make_unique<DataFrameReader>(std::move(text), options);
  RETURN_IF_ERROR(reader->Initialize(options));
  return reader;
}

}  // namespace nearwell::cli
