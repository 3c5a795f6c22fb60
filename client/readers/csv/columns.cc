#include "client/readers/csv/columns.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace nearwell::cli {

StatusOr<CsvColumns> CsvColumns::Create(const CsvSample& sample, const TableStart& start,
                                        const ReadOptions& options) {
  CsvColumns columns;
  columns.has_header_ = start.is_header;
  columns.separator_ = sample.separator;
  columns.top_ = &sample.lines[start.line];
  columns.rows_ = std::span(sample.lines).subspan(start.line + (start.is_header ? 1 : 0));
  std::vector<std::string>& names = columns.names_;
  if (start.is_header) {
    names = columns.top().cells;
    columns.AlignHeader(sample.width, options);
  } else {
    names.resize(sample.width);
  }
  const auto ends_empty = [&](const Line& row) { return row[names.size() - 1].empty(); };
  while (names.size() > 1 && names.back().empty() &&
         std::ranges::all_of(columns.rows_, ends_empty)) {
    names.pop_back();
  }
  for (std::string& name : names) {
    name = Trim(std::string(name));
    if (const Status status = ValidateText(name); !status.ok()) {
      return AddContext(fmt::format("line {}", columns.top().number), status);
    }
    const size_t column = columns.kinds_.size();
    columns.kinds_.push_back(ClassifyColumn(columns.rows_, column));
    columns.columns_by_lowercase_name_[ToLower(name)].push_back(column);
  }
  return columns;
}

// NumPy puts a # before the header. R numbers its rows, or names them, in a column that the header
// leaves out; otherwise a header that is too short means unquoted separators.
void CsvColumns::AlignHeader(size_t width, const ReadOptions& options) {
  if (names_[0].starts_with('#') && names_.size() > width) {
    names_.erase(names_.begin());
  } else if (names_[0].starts_with("# ")) {
    names_[0].erase(0, 2);
  } else if (names_.size() + 1 == width &&
             ClassifyColumn(rows_, names_.size()) != CellKind::kEmpty &&
             !top().Contains(options.id_name()) && IsDistinct(0) &&
             (options.field == ObjectField::kVector ||
              ClassifyColumn(rows_, 0) == CellKind::kNumber)) {
    names_.insert(names_.begin(), "");
  }
}

std::vector<std::string> CsvColumns::MakeUniqueNames() const {
  std::vector<std::string> unique_names;
  absl::flat_hash_set<std::string> used_names;
  for (const std::string& name : names_) {
    const size_t number = unique_names.size() + 1;
    std::string& unique =
        unique_names.emplace_back(name.empty() ? fmt::format("field{}", number) : name);
    while (!used_names.insert(unique).second) unique += fmt::format("_{}", number);
  }
  return unique_names;
}

bool CsvColumns::IsDistinct(size_t column) const {
  absl::flat_hash_set<std::string> seen;
  return std::ranges::all_of(rows_, [&](const Line& row) {
    return row[column].empty() || seen.emplace(row[column]).second;
  });
}

StatusOr<std::optional<size_t>> CsvColumns::Find(std::string_view name) const {
  const auto found = columns_by_lowercase_name_.find(ToLower(name));
  if (found == columns_by_lowercase_name_.end()) return std::nullopt;
  const std::vector<size_t>& columns = found->second;
  if (columns.size() == 1) return columns[0];
  return InvalidArgument("columns {} and {} are both {}; select one by its number", columns[0] + 1,
                         columns[1] + 1, Quote(name));
}

StatusOr<size_t> CsvColumns::Resolve(std::string_view name) const {
  if (size_t number = 0; absl::SimpleAtoi(std::string(name), &number)) {
    if (number >= 1 && number <= names_.size()) return number - 1;
  }
  ASSIGN_OR_RETURN(const std::optional<size_t> column, Find(Trim(name)));
  if (column) return *column;
  return InvalidArgument("the table has no column {}; {}", Quote(name), DescribeTop());
}

StatusOr<std::vector<size_t>> CsvColumns::ResolveList(const std::string& list,
                                                      ObjectField field) const {
  if (const StatusOr<size_t> column = Resolve(list); column.ok() || field != ObjectField::kVector) {
    RETURN_IF_ERROR(column.status());
    return std::vector{*column};
  }
  std::vector<size_t> columns;
  for (const absl::string_view range : absl::StrSplit(list, ',')) {
    const std::vector<std::string> bounds = absl::StrSplit(range, absl::MaxSplits(':', 1));
    ASSIGN_OR_RETURN(const size_t first, Resolve(bounds.front()));
    ASSIGN_OR_RETURN(const size_t last, Resolve(bounds.back()));
    if (last < first) return InvalidArgument("the range {} is reversed", Quote(std::string(range)));
    for (size_t column = first; column <= last; ++column) columns.push_back(column);
  }
  return columns;
}

std::string CsvColumns::DescribeTop() const {
  return fmt::format("line {} has {} ({}; override with --separator)", top().number,
                     QuoteAll(top().cells), DescribeSeparator(separator_));
}

std::string CsvColumns::Describe(size_t column) const {
  return names_[column].empty() ? fmt::format("column {}", column + 1) : Quote(names_[column]);
}

}  // namespace nearwell::cli
