// CSV, and tables with any other separator.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <ranges>

#include "client/readers/csv/formula.h"
#include "client/readers/csv/layout.h"
#include "client/readers/csv/splitter.h"
#include "client/readers/formats.h"
#include "client/readers/json/row_parser.h"

namespace nearwell::cli {
namespace {

// Returns the value of 1 to 4 digits, or else -1. Such cells, as pixels are, would otherwise cost
// the most for each byte.
int ParseShortInteger(std::string_view cell) {
  if (cell.empty() || cell.size() > 4) return -1;
  int value = 0;
  for (const char digit : cell) {
    if (!absl::ascii_isdigit(digit)) return -1;
    value = 10 * value + (digit - '0');
  }
  return value;
}

class CsvReader final : public Reader {
 public:
  using Cells = std::span<const std::string_view>;

  // `text` must be at the header or, without one, at the first row.
  CsvReader(TextBuffer text, char separator, CsvLayout layout, const ReadOptions& options)
      : options_(options),
        text_(std::move(text)),
        splitter_(separator, options.quotes),
        separator_(separator),
        layout_(std::move(layout)),
        json_parser_(options),
        header_matcher_(layout_.header) {}

  StatusOr<std::optional<std::vector<std::string>>> ProfileColumns() override {
    std::vector<std::string> names;
    std::vector<std::pair<size_t, ColumnProfile*>> profiles;
    for (const size_t column : layout_.attributes) {
      const std::string& name = names.emplace_back(layout_.columns[column].name);
      if (options_.FindType(name) || name == kAttributesColumn) continue;
      profiles.emplace_back(column,
                            &options_.column_profiles->try_emplace(name, name).first->second);
    }
    const auto is_settled = [](const auto& entry) { return entry.second->is_settled(); };
    if (!std::ranges::all_of(profiles, is_settled)) {
      ASSIGN_OR_RETURN(TextBuffer text, text_.Duplicate());
      CsvReader scanner(std::move(text), separator_, layout_, options_);
      // Errors are left to Next(), which reports them in order.
      while (!profiles.empty() && scanner.SplitNextRow().value_or(false)) {
        const Cells cells = scanner.splitter_.cells();
        if (!scanner.CheckShape(cells).ok()) continue;
        for (const auto [column, profile] : profiles)
          profile->Add(cells[column], scanner.layout_.columns[column].number_parser);
        std::erase_if(profiles, is_settled);
      }
    }
    if (std::ranges::contains(names, kAttributesColumn)) return std::nullopt;
    return names;
  }

  Status ChooseColumnTypes() override {
    for (const size_t index : layout_.attributes) {
      CsvLayout::Column& column = layout_.columns[index];
      const auto profile = options_.column_profiles->find(column.name);
      if (const std::optional<ColumnType> type = options_.FindType(column.name)) {
        column.type = *type;
      } else if (profile != options_.column_profiles->end()) {
        ASSIGN_OR_RETURN(column.type, profile->second.ChooseType(options_.on_notice));
      }
    }
    return OkStatus();
  }

  StatusOr<bool> Next(Row& row) override {
    ASSIGN_OR_RETURN(const bool found, SplitNextRow());
    if (!found) return false;
    RETURN_IF_ERROR(ValidateText(row_text_));
    RETURN_IF_ERROR(ParseRow(splitter_.cells(), row));
    return true;
  }

  uint64_t row_number() const override { return line_number_; }
  ReadProgress progress() const override { return text_.progress(); }
  bool has_implicit_ids() const override { return layout_.is_id_guessed; }
  ObjectSchema schema() const override { return layout_.schema; }

 private:
  // `--format csv` writes all attributes in this column, as one JSON object.
  static constexpr std::string_view kAttributesColumn = "attributes";

  // Splits the next row that is neither blank nor a header. Returns false at the end of the file.
  StatusOr<bool> SplitNextRow() {
    while (!text_.text().empty() || !text_.at_end()) {
      line_number_ = text_.line();
      if (!splitter_.Split(text_.text(), text_.at_end())) {
        RETURN_IF_ERROR(text_.Extend());
        continue;
      }
      row_text_ = text_.text().substr(0, splitter_.bytes());
      text_.Consume(row_text_.size(), splitter_.line_ends());
      if (splitter_.is_blank() || (line_number_ == layout_.line && !layout_.header.empty()))
        continue;
      if (!header_matcher_.Matches(splitter_.cells())) return true;
      if (std::ranges::equal(splitter_.cells(), layout_.header)) continue;
      return absl::FailedPreconditionError(
          "the row repeats the header in a different order; import each table as a separate file");
    }
    return false;
  }

  // Returns whether `label` starts the row of totals that ends many spreadsheets.
  bool IsTotalsRow(std::string_view label) const {
    return text_.at_end() && !layout_.is_export && layout_.header.size() > 1 &&
           (label == "Total" || label == "TOTAL" || EqualsIgnoreCase(label, "grand total")) &&
           layout_.object.columns != std::vector<size_t>{0} &&
           text_.text().find_first_not_of(",;|\t\r\n ") == std::string_view::npos;
  }

  Status CheckShape(Cells cells) const {
    if (splitter_.quote_error() == CsvSplitter::QuoteError::kUnclosed) {
      return InvalidArgument(
          "a quoted cell has no closing quote; if quotes are text, give --no-quotes");
    }
    if (splitter_.quote_error() == CsvSplitter::QuoteError::kAmbiguous) {
      return InvalidArgument(
          "a cell opens a quote that would enclose later rows; give --no-quotes if quotes are "
          "text, or --quotes if this is one cell");
    }
    if (IsTotalsRow(cells[0])) {
      return InvalidArgument(
          "the last row appears to be a totals row; if it is an item, move it before another row");
    }
    const size_t width = layout_.columns.size();
    while (cells.size() > width && cells.back().empty()) cells = cells.first(cells.size() - 1);
    if (cells.size() == width) return OkStatus();
    return InvalidArgument(
        "the row has {} cell{}, but the table has {} columns, {}; {}set --separator", cells.size(),
        cells.size() == 1 ? "" : "s", width, DescribeSeparator(separator_),
        cells.size() > width ? "quote a cell that contains the separator, or "
                             : "add the missing cells, or ");
  }

  Status ParseRow(Cells cells, Row& row) {
    RETURN_IF_ERROR(CheckShape(cells));
    if (layout_.id) {
      row.id = Unescape(cells[*layout_.id]);
      if (row.id.empty()) return InvalidArgument("the id is empty");
    }
    row.has_object = !layout_.object.columns.empty();
    if (row.has_object) RETURN_IF_ERROR(ParseObject(cells, row));
    RETURN_IF_ERROR(ParseFields(cells, row));
    for (const size_t column : layout_.attributes) {
      if (cells[column].empty() || !options_.column_profiles) continue;
      RETURN_IF_ERROR(ParseAttribute(layout_.columns[column], cells[column], row));
    }
    return OkStatus();
  }

  // In any other table, a leading apostrophe is part of the text.
  std::string_view Unescape(std::string_view cell) const {
    return layout_.is_export ? UnescapeFormula(cell) : cell;
  }

  Status ParseObject(Cells cells, Row& row) {
    const std::string_view first = cells[layout_.object.columns[0]];
    if (options_.field == ObjectField::kVector) {
      return layout_.object.is_list ? row.ParseVector(first) : ParseCoordinates(cells, row);
    }
    if (options_.field == ObjectField::kSparse) return row.ParseSparse(first);
    row.text = Unescape(first);
    return options_.field == ObjectField::kBits ? layout_.fingerprint_decoder.ConvertToHex(row.text)
                                                : OkStatus();
  }

  // The result is valid until the next call.
  std::string_view JoinCells(Cells cells, std::span<const size_t> columns) {
    if (columns.size() == 1) return cells[columns.front()];
    joined_cells_.clear();
    for (const size_t column : columns) {
      if (const std::string_view cell = Trim(cells[column]); !cell.empty())
        joined_cells_.append(joined_cells_.empty() ? "" : " ").append(cell);
    }
    return joined_cells_;
  }

  Status ParseFields(Cells cells, Row& row) {
    row.fields.resize(layout_.fields.size());
    for (auto&& [value, source, field] :
         std::views::zip(row.fields, layout_.fields, options_.named_fields)) {
      const std::string_view cell = JoinCells(cells, source.columns);
      value.has_object =
          field.kind == ObjectField::kText ? !Trim(cell).empty() : !IsMissing(cell) && cell != "[]";
      if (!value.has_object) continue;
      if (field.kind != ObjectField::kVector) value.text = Unescape(cell);
      Status status;
      if (field.kind == ObjectField::kVector) status = value.ParseVector(cell);
      if (field.kind == ObjectField::kSparse) status = value.ParseSparse(cell);
      if (field.kind == ObjectField::kBits)
        status = source.fingerprint_decoder.ConvertToHex(value.text);
      if (!status.ok()) return AddContext("column " + Quote(field.column), status);
    }
    return OkStatus();
  }

  Status ParseCoordinates(Cells cells, Row& row) {
    row.vector.resize(layout_.object.columns.size());
    for (size_t index = 0; const size_t column : layout_.object.columns) {
      const std::string_view cell = cells[column];

      if (const int integer = ParseShortInteger(cell); integer >= 0) {
        row.vector[index++] = static_cast<float>(integer);
        continue;
      }
      const std::optional<double> number = layout_.columns[column].number_parser.Parse(cell);
      if (!number) return InvalidCoordinateError(cell, column);
      if (!row.SetCoordinate(index++, *number)) return RoundedIntegerError(cell);
    }
    return OkStatus();
  }

  Status InvalidCoordinateError(std::string_view cell, size_t column) const {
    std::string_view advice = "expected a number";
    if (IsBracketedAmount(cell)) {
      advice =
          "write a negative number with a minus sign, or select a column of lists with --column";
    } else if (ClassifyCell(cell) == CellKind::kNumber) {
      advice = "set the decimal mark with --decimal comma or --decimal point";
    }
    return InvalidArgument(
        "column {}{} is {}; {}", column + 1,
        layout_.header.empty() ? "" : fmt::format(" ({})", Quote(layout_.columns[column].name)),
        cell.empty() ? "empty" : Quote(cell), advice);
  }

  Status ParseAttribute(CsvLayout::Column& column, std::string_view cell, Row& row) {
    if (column.name == kAttributesColumn && json_parser_.ParseAttributes(cell, row))
      return OkStatus();
    return ConvertCell(column.name, cell, column.type, column.number_parser,
                       ValueWriter(row.attributes, column.name));
  }

  ReadOptions options_;
  TextBuffer text_;
  std::string_view row_text_;
  CsvSplitter splitter_;
  char separator_;
  CsvLayout layout_;
  std::string joined_cells_;
  JsonRowParser json_parser_;
  RepeatedHeaderMatcher header_matcher_;
  uint64_t line_number_ = 0;
};

// Fails if --separator leaves one column where another separator gives a regular table. The flags
// that describe such a column show that this is intended.
Status CheckSeparator(const TextBuffer& text, const CsvSample& sample, ReadOptions options) {
  if (!options.separator || sample.width != 1 || options.header == false ||
      options.decimal != DecimalMark::kUnknown) {
    return OkStatus();
  }
  options.separator.reset();
  const CsvSample detected = CsvSample::Read(text, options);
  if (detected.width == 1 || !(detected.IsRegular() || FindNamedHeader(detected, options))) {
    return OkStatus();
  }
  return InvalidArgument("--separator is {}, but the cells are {}", Quote({&sample.separator, 1}),
                         DescribeSeparator(detected.separator));
}

}  // namespace

OpenedReader OpenCsv(TextBuffer text, const ReadOptions& options) {
  ReadOptions sample_options = options;
  // Excel names the separator in a first line such as "sep=;".
  if (const std::string_view start = text.text();
      start.starts_with("sep=") && start.find_first_of("\r\n") == 5) {
    sample_options.separator = options.separator.value_or(start[4]);
    RETURN_IF_ERROR(text.NextLine().status());
  }
  constexpr size_t kMinSampleLines = 24;
  CsvSample sample = CsvSample::Read(text, sample_options);
  while (!text.at_end() && sample.lines.size() < kMinSampleLines &&
         (sample.lines.empty() || text.text().size() < kMaxRowBytes / 2)) {
    RETURN_IF_ERROR(text.Extend());
    sample = CsvSample::Read(text, sample_options);
  }
  RETURN_IF_ERROR(CheckSeparator(text, sample, options));
  CsvLayout layout{.offset = text.text().size(), .line = text.line()};
  if (!sample.lines.empty()) {
    ASSIGN_OR_RETURN(layout, CsvLayout::Infer(sample, options));
  }
  text.Consume(layout.offset, layout.line - text.line());
  return std::make_unique<CsvReader>(std::move(text), sample.separator, std::move(layout), options);
}

}  // namespace nearwell::cli
