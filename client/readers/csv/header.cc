#include "client/readers/csv/header.h"

#include <algorithm>
#include <array>

#include "client/readers/fingerprint.h"
#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

using Line = CsvSample::Line;
using Lines = std::span<const Line>;

constexpr size_t kMaxTitleLines = 20;

bool IsNumeric(CellKind kind) { return kind == CellKind::kNumber || kind == CellKind::kList; }

// Returns whether the only blank line nearby is the one just above `line`.
bool FollowsSoleBlankLine(Lines lines, size_t line) {
  return lines[line].follows_blank &&
         std::ranges::count_if(lines.subspan(1).first(std::min(line + 2, lines.size() - 1)),
                               &Line::follows_blank) == 1;
}

// Returns whether the line at `index` precedes the table. It applies if no header is found by name.
bool IsTitle(const CsvSample& sample, size_t index) {
  const Line& line = sample.lines[index];
  const Line& next = sample.lines[index + 1];
  const size_t size = line.cells.size();
  // word2vec's first line: the numbers of rows and of dimensions.
  if (size == 2 && sample.width > 2 && line[1] == std::to_string(sample.width - 1)) return true;
  if (sample.width == 1) return false;
  if (line[0].starts_with('#') && (size < sample.width || next[0].starts_with('#'))) return true;
  if (line.CountNonEmpty() == 1) return !IsNumeric(ClassifyCell(line[0])) || next.follows_blank;
  const auto is_numeric = [](const std::string& cell) { return IsNumeric(ClassifyCell(cell)); };
  if (std::ranges::all_of(std::span(line.cells).subspan(1), is_numeric)) return false;
  // R leaves the column of row names out of the header, and NumPy puts a # before it.
  const bool may_be_header = size + 1 == sample.width || line[0] == "#";
  return size != sample.width && !(may_be_header && std::ranges::any_of(next.cells, is_numeric));
}

bool IsCommonColumnName(std::string_view cell) {
  constexpr std::array kCommonNames = {"names", "word",        "words",    "title",      "string",
                                       "term",  "sentence",    "document", "content",    "address",
                                       "query", "description", "company",  "fingerprint"};
  const std::string_view last_word = cell.substr(cell.find_last_of(" _") + 1);
  return EqualsIgnoreCase(last_word, "name") ||
         std::ranges::any_of(kCommonNames,
                             [&](const char* name) { return EqualsIgnoreCase(cell, name); });
}

// Returns the number of trailing cells that are 0, 1, 2 and so on, as pandas' default names are.
size_t CountNumbered(const Line& line) {
  const size_t zero = std::ranges::find(line.cells, "0") - line.cells.begin();
  for (size_t i = zero; i < line.cells.size(); ++i) {
    if (line[i] != std::to_string(i - zero)) return 0;
  }
  return line.cells.size() - zero;
}

// Returns whether the cells after the first are increasing integers, as years in a header are.
bool IsIncreasing(const Line& line) {
  double last = -1;
  return line.cells.size() > 2 &&
         std::ranges::all_of(std::span(line.cells).subspan(1), [&](const std::string& cell) {
           const double number = ParseNumber(cell, DecimalMark::kPoint).value_or(-1);
           return cell.find_first_of(".,") == cell.npos && number > std::exchange(last, number);
         });
}

// Compares the kinds of the line's cells with those below. Returns nullopt if that is inconclusive.
std::optional<bool> IsHeader(const Line& line, Lines below, ObjectField field) {
  constexpr size_t kMinCertainCount = 8;
  if (const size_t numbered = CountNumbered(line); numbered > 1 && field == ObjectField::kVector) {
    if (numbered >= kMinCertainCount || line[0].empty()) return true;
    return std::nullopt;
  }
  if (IsIncreasing(line) && ClassifyCell(line[0]) != CellKind::kNumber && below.size() > 1 &&
      std::ranges::none_of(below, IsIncreasing)) {
    if (line[0].empty()) return true;
    return std::nullopt;
  }
  bool differs = false;
  for (size_t column = 0; column < line.cells.size(); ++column) {
    const CellKind top = ClassifyCell(line[column]);
    const CellKind rest = ClassifyColumn(below, column);
    if (IsNumeric(top) && (IsNumeric(rest) || below.empty())) return false;
    if (field == ObjectField::kBits && IsHex(line[column]) &&
        (below.empty() ||
         (IsHex(below[0][column]) && below[0][column].size() == line[column].size()))) {
      return false;
    }
    const bool is_single_text_column = line.cells.size() == 1 && field == ObjectField::kText;
    differs = differs || (IsNumeric(rest) && !is_single_text_column) ||
              IsCommonColumnName(line[column]) ||
              (rest == CellKind::kCode && top == CellKind::kText && !is_single_text_column);
  }
  if (differs || field != ObjectField::kText) return true;
  return std::nullopt;
}

}  // namespace

std::optional<size_t> FindNamedHeader(const CsvSample& sample, const ReadOptions& options) {
  const Lines lines = sample.lines;
  std::optional<size_t> best;
  int best_match_count = 0;
  size_t max_cells_above = 0;
  for (size_t i = 0; i < std::min(lines.size(), kMaxTitleLines + 1); ++i) {
    const bool has_object = lines[i].NamesObject(options);
    const int match_count = (has_object ? 1 : 0) + (lines[i].Contains(options.id_name()) ? 1 : 0);
    const size_t cell_count = lines[i].CountNonEmpty();
    // Otherwise it is a row that happens to hold the word, and the lines above are rows too.
    const bool below_title = cell_count > max_cells_above || match_count == 2 ||
                             FollowsSoleBlankLine(lines, i) ||
                             (has_object && (options.object || !options.named_fields.empty()));
    if (match_count > best_match_count && below_title &&
        (cell_count > 1 || lines[i].cells.size() == sample.width)) {
      best = i;
      best_match_count = match_count;
    }
    max_cells_above = std::max(max_cells_above, cell_count);
  }
  return best;
}

StatusOr<TableStart> FindTableStart(const CsvSample& sample, const ReadOptions& options) {
  if (options.header == false) return TableStart{0, false, true};
  if (const std::optional<size_t> named = FindNamedHeader(sample, options)) {
    return TableStart{*named, true, true};
  }
  const Lines lines = sample.lines;
  size_t first = 0;
  while (first + 1 < lines.size() && first < kMaxTitleLines && IsTitle(sample, first)) ++first;
  if (options.header) return TableStart{first, true, true};
  // A header that is one cell short or long is not above the cells that it names.
  if (lines[first][0] == "#" || (lines[first].cells.size() + 1 == sample.width &&
                                 !IsNumeric(ClassifyCell(lines[first].cells.back())))) {
    return TableStart{first, true, false};
  }
  if (const auto is_header = IsHeader(lines[first], lines.subspan(first + 1), options.field)) {
    return TableStart{first, *is_header, false};
  }
  return InvalidArgument(
      "line {} could be a header or a row; give --header or --no-header (the line has {}, {}; "
      "override with --separator)",
      lines[first].number, QuoteAll(lines[first].cells), DescribeSeparator(sample.separator));
}

RepeatedHeaderMatcher::RepeatedHeaderMatcher(std::vector<std::string> header)
    : sorted_names_(std::move(header)) {
  std::ranges::sort(sorted_names_);
  const auto textual = std::ranges::find_if_not(
      sorted_names_, [](const std::string& name) { return IsNumeric(ClassifyCell(name)); });
  if (sorted_names_.size() < 2 || textual == sorted_names_.end()) return;
  textual_name_ = *textual;
  for (const std::string& name : sorted_names_) is_initial_[GetInitial(name)] = true;
}

bool RepeatedHeaderMatcher::IsPermutation(std::span<const std::string_view> cells) const {
  if (!std::ranges::contains(cells, textual_name_)) return false;
  std::vector sorted_cells(std::from_range, cells);
  std::ranges::sort(sorted_cells);
  return std::ranges::equal(sorted_cells, sorted_names_);
}

StatusOr<bool> IsTable(const TextBuffer& text, const ReadOptions& options) {
  if (options.field == ObjectField::kVector || options.field == ObjectField::kSparse ||
      options.object || options.id || options.separator || options.header == true ||
      !options.named_fields.empty()) {
    return true;
  }
  const CsvSample sample = CsvSample::Read(text, options);
  if (sample.width < 2) return false;
  if (FindNamedHeader(sample, options)) return true;
  const TableStart start = FindTableStart(sample, options).value_or(TableStart{});
  if (!sample.IsRegular(start.line)) return false;
  if (start.is_header || options.field != ObjectField::kText) return start.is_header;
  if (sample.separator == '\t') {
    return InvalidArgument(
        "every line has tabs; give --column to read a table, or --input-format text to read each "
        "line as one text");
  }
  options.on_notice("reading each line as one text; if the file is a table, give --column");
  return false;
}

}  // namespace nearwell::cli
