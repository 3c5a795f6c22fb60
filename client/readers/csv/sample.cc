#include "client/readers/csv/sample.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "client/readers/csv/splitter.h"
#include "client/readers/formats.h"

namespace nearwell::cli {
namespace {

using Line = CsvSample::Line;

CsvSample SplitAt(char separator, const TextBuffer& text, const ReadOptions& options) {
  CsvSample sample{separator};
  CsvSplitter splitter(separator, options.quotes);
  std::map<size_t, size_t> widths;
  Line next = {{}, text.line(), 0, false};
  while (sample.lines.size() < kSampleRowCount && next.offset < text.text().size() &&
         splitter.Split(text.text().substr(next.offset), text.at_end())) {
    if (!splitter.is_blank()) {
      Line& line = sample.lines.emplace_back(next);
      line.cells.assign(splitter.cells().begin(), splitter.cells().end());
      ++widths[line.cells.size()];
    }
    next = {{},
            next.number + splitter.line_ends(),
            next.offset + splitter.bytes(),
            splitter.is_blank()};
  }
  for (size_t max_count = 0; const auto& [width, count] : widths) {
    if (count >= max_count) std::tie(sample.width, max_count) = std::pair(width, count);
  }
  return sample;
}

// Rates a separator by whether it reveals a header with the expected names, and then by how regular
// it makes the rows. Higher is better.
std::pair<int, double> ScoreSeparator(const CsvSample& sample, const ReadOptions& options) {
  const auto is_header = [&](const Line& line) {
    if (sample.separator == kNoSeparator) return line.NamesObject(options);
    return line.cells.size() > 1 && sample.width > 1 &&
           (line.NamesObject(options) || line.Contains(options.id_name()));
  };
  const bool has_header = std::ranges::any_of(sample.lines, is_header);
  if (sample.separator == kNoSeparator) {
    // Any file is regular as one column, so this wins only where the others do badly.
    const bool first = !sample.lines.empty() && is_header(sample.lines[0]);
    return {first || (has_header && (options.object || !options.named_fields.empty())) ? 1 : 0,
            0.4};
  }
  // A wrong separator cuts through quoted cells.
  const auto has_unpaired_quote = [](const std::string& cell) {
    return std::ranges::count(cell, '"') % 2;
  };
  double regular_fraction = 0;
  for (const Line& line : sample.lines) {
    if (sample.width == 1 || line.cells.size() != sample.width) continue;
    regular_fraction += (std::ranges::any_of(line.cells, has_unpaired_quote) ? 0.45 : 1) /
                        static_cast<double>(sample.lines.size());
  }
  // "1,5 2,5" is as regular with commas for separators.
  const auto has_decimal_commas = [](const Line& line) {
    return std::ranges::all_of(line.cells, [](const std::string& cell) {
      return cell.contains(',') && ParseNumber(cell, DecimalMark::kComma);
    });
  };
  const bool is_preferred =
      sample.separator == kBlanks && std::ranges::any_of(sample.lines, has_decimal_commas);
  return {has_header ? 1 : 0, regular_fraction * (is_preferred ? 1.01 : 1)};
}

}  // namespace

size_t Line::CountNonEmpty() const { return cells.size() - std::ranges::count(cells, ""); }

bool Line::NamesObject(const ReadOptions& options) const {
  return options.AnyObjectName([&](const std::string& names) {
    const std::vector<std::string> listed_names = absl::StrSplit(names, ',');
    return Contains(names) || std::ranges::all_of(listed_names, [&](const std::string& name) {
             return Contains(name);
           });
  });
}

bool Line::Contains(std::string_view name) const {
  // Digits denote a column number, and are not a name.
  return !std::ranges::all_of(name, absl::ascii_isdigit) &&
         std::ranges::any_of(cells,
                             [&](const std::string& cell) { return EqualsIgnoreCase(cell, name); });
}

CsvSample CsvSample::Read(const TextBuffer& text, const ReadOptions& options) {
  if (options.separator) return SplitAt(*options.separator, text, options);
  // A tie goes to the first, which is the least likely to be part of a cell.
  std::optional<CsvSample> best;
  std::pair<int, double> best_score;
  for (const char separator : {'\t', ';', '|', ',', kBlanks, kNoSeparator}) {
    if (separator == kBlanks && options.field == ObjectField::kText) continue;
    CsvSample sample = SplitAt(separator, text, options);
    if (const auto score = ScoreSeparator(sample, options); !best || score > best_score) {
      best = std::move(sample);
      best_score = score;
    }
  }
  if (options.is_tsv && best->separator == kNoSeparator) return SplitAt('\t', text, options);
  return *std::move(best);
}

bool CsvSample::IsRegular(size_t first_line) const {
  return std::ranges::all_of(std::span(lines).subspan(first_line),
                             [&](const Line& line) { return line.cells.size() == width; });
}

std::string DescribeSeparator(char separator) {
  if (separator == kNoSeparator) return "with no known separator";
  return "separated by " + (separator == '\t' ? "tabs" : Quote({&separator, 1}));
}

CellKind ClassifyCell(std::string_view cell) {
  if (IsMissing(cell)) return CellKind::kEmpty;
  if (std::ranges::none_of(cell, absl::ascii_isdigit)) return CellKind::kText;
  if (ParseNumber(cell, DecimalMark::kPoint) || ParseNumber(cell, DecimalMark::kComma))
    return CellKind::kNumber;
  // Taken for a list, an amount would make its column the whole vector.
  if (IsBracketedAmount(cell)) return CellKind::kNumber;
  // A malformed list is still a list, so that it is reported and no other column replaces it.
  std::vector<double> numbers;
  return IsBracketedList(cell) || ParseNumbers(cell, numbers).ok() ? CellKind::kList
                                                                   : CellKind::kCode;
}

CellKind ClassifyColumn(std::span<const Line> lines, size_t column) {
  std::map<CellKind, size_t> counts;
  for (const Line& line : lines) ++counts[ClassifyCell(line[column])];
  const size_t non_empty_count = lines.size() - counts[CellKind::kEmpty];
  if (non_empty_count == 0) return CellKind::kEmpty;
  // A list of two integers may look like one with a decimal comma.
  if (2 * (counts[CellKind::kNumber] + counts[CellKind::kList]) >= non_empty_count) {
    return 4 * counts[CellKind::kList] >= non_empty_count ? CellKind::kList : CellKind::kNumber;
  }
  return counts[CellKind::kText] == 0 ? CellKind::kCode : CellKind::kText;
}

}  // namespace nearwell::cli
