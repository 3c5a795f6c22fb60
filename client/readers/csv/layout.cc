#include "client/readers/csv/layout.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/integers.h"

namespace nearwell::cli {
namespace {

class LayoutBuilder {
 public:
  using Line = CsvSample::Line;

  LayoutBuilder(const CsvColumns& columns, const ReadOptions& options)
      : columns_(columns), options_(options), rows_(columns.rows()) {}

  StatusOr<CsvLayout> Build(const TableStart& start) && {
    layout_.offset = columns_.top().offset;
    layout_.line = columns_.top().number;
    if (columns_.has_header()) layout_.header = columns_.top().cells;
    layout_.is_export = std::ranges::contains(layout_.header, "id") &&
                        std::ranges::contains(layout_.header, "attributes");
    for (std::string& name : columns_.MakeUniqueNames())
      layout_.columns.push_back({std::move(name)});

    RETURN_IF_ERROR(ChooseId());
    std::set<size_t> object;
    if (options_.named_fields.empty()) {
      ASSIGN_OR_RETURN(layout_.object, ChooseObjectColumns(columns_, layout_.id, options_));
      object.insert_range(layout_.object.columns);
    } else {
      ASSIGN_OR_RETURN(object, FindFieldColumns());
    }
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (column != layout_.id && !object.contains(column)) layout_.attributes.push_back(column);
    }
    SetCoordinateNames();
    RETURN_IF_ERROR(ChooseFingerprintBase());
    RETURN_IF_ERROR(ChooseDecimalMarks());
    if (start.line > 0 || !start.is_certain || layout_.object.is_guessed || layout_.is_id_guessed) {
      options_.on_notice(Summarize());
    }
    return std::move(layout_);
  }

 private:
  Status ChooseId() {
    if (options_.id) {
      ASSIGN_OR_RETURN(layout_.id, columns_.Resolve(*options_.id));
      return OkStatus();
    }
    ASSIGN_OR_RETURN(layout_.id, columns_.Find("id"));
    // Only an unnamed first column can substitute for `id`, as a data frame's index does.
    if (layout_.id || columns_.size() == 1 || !columns_.StartsUnnamed() ||
        !columns_.IsDistinct(0) || !(columns_.has_header() || StartsWithLabels())) {
      return OkStatus();
    }
    if (options_.object) {
      ASSIGN_OR_RETURN(const std::vector<size_t> object,
                       columns_.ResolveList(*options_.object, options_.field));
      if (std::ranges::contains(object, 0)) return OkStatus();
    }
    layout_.id = 0;
    layout_.is_id_guessed = true;
    return OkStatus();
  }

  // Returns whether the first column of a table with no header cannot be part of the object.
  bool StartsWithLabels() const {
    const auto has_column = [&](CellKind kind) {
      return std::ranges::any_of(std::views::iota(1UZ, columns_.size()),
                                 [&](size_t column) { return columns_.kind(column) == kind; });
    };
    if (options_.field == ObjectField::kText) {
      return columns_.kind(0) != CellKind::kText && has_column(CellKind::kText);
    }
    if (options_.field == ObjectField::kBits) return rows_[0][0].size() < rows_[0][1].size();
    if (columns_.kind(0) != CellKind::kNumber) return columns_.kind(0) != CellKind::kList;
    return has_column(CellKind::kList) || std::ranges::any_of(rows_, [](const Line& row) {
             return HasLeadingZero(row[0]) || IsLargeInteger(row[0]);
           });
  }

  // Leaves the coordinates unnamed unless each has a distinct name.
  void SetCoordinateNames() {
    if (options_.field != ObjectField::kVector || layout_.object.is_list) return;
    std::set<std::string> used_names = {""};
    for (const size_t column : layout_.object.columns) {
      if (!used_names.insert(ToLower(columns_.name(column))).second) {
        return layout_.schema.coordinates.clear();
      }
      layout_.schema.coordinates.push_back(columns_.name(column));
    }
  }

  // Returns the column of that name or, if it is a list of names, each of those.
  StatusOr<std::vector<size_t>> FindColumns(const std::string& names) const {
    ASSIGN_OR_RETURN(const std::optional<size_t> column, columns_.Find(names));
    if (column) return std::vector{*column};
    if (!names.contains(',')) return std::vector<size_t>();
    return columns_.ResolveList(names, ObjectField::kVector);
  }

  // Sets the layout's `fields`, and returns their columns.
  StatusOr<std::set<size_t>> FindFieldColumns() {
    std::set<size_t> field_columns;
    for (const auto& [name, kind, is_required, column_name] : options_.named_fields) {
      CsvLayout::FieldColumn& field = layout_.fields.emplace_back();
      ASSIGN_OR_RETURN(field.columns, FindColumns(column_name));
      field_columns.insert_range(field.columns);
      if (field.columns.empty() || kind != ObjectField::kBits) continue;
      ASSIGN_OR_RETURN(field.fingerprint_decoder,
                       CreateDecoder(field.columns[0], layout_.is_export));
    }
    if (options_.allow_id_only && layout_.id && columns_.size() == 1) return field_columns;
    const Status status = options_.CheckFieldColumns([&](const std::string& name) {
      return !FindColumns(name).value_or(std::vector<size_t>()).empty();
    });
    if (!status.ok())
      return InvalidArgument("{}; {}", GetStatusMessage(status), columns_.DescribeTop());
    return field_columns;
  }

  Status ChooseFingerprintBase() {
    if (options_.field != ObjectField::kBits || layout_.object.columns.empty()) return OkStatus();
    const size_t column = layout_.object.columns[0];
    ASSIGN_OR_RETURN(layout_.fingerprint_decoder,
                     CreateDecoder(column, layout_.is_export && columns_.name(column) == "bits"));
    return OkStatus();
  }

  StatusOr<FingerprintDecoder> CreateDecoder(size_t column, bool is_hex_format) const {
    std::vector<std::string> sample;
    for (const Line& row : rows_) {
      if (!row[column].empty()) sample.emplace_back(row[column]);
    }
    return FingerprintDecoder::Create(sample, is_hex_format, options_);
  }

  // Returns the mark that the column's own numbers determine. A point takes precedence.
  DecimalMark DetectColumnMark(size_t column) const {
    DecimalMark column_mark = DecimalMark::kUnknown;
    for (const Line& row : rows_) {
      if (row[column].find_first_of(".,") == std::string_view::npos) continue;
      const DecimalMark mark = DetectDecimalMark(row[column]);
      if (mark == DecimalMark::kPoint) return mark;
      if (mark == DecimalMark::kComma) column_mark = mark;
    }
    return column_mark;
  }

  // Returns the column's first number that contains `character`, or null.
  const Line* FindNumberWith(char character, size_t column) const {
    const auto found = std::ranges::find_if(rows_, [&](const Line& row) {
      return row[column].contains(character) && ParseNumber(row[column], DecimalMark::kPoint);
    });
    return found == rows_.end() ? nullptr : &*found;
  }

  Status ChooseDecimalMarks() {
    std::vector<size_t> numeric = layout_.attributes;
    if (options_.field == ObjectField::kVector && !layout_.object.is_list) {
      numeric.append_range(layout_.object.columns);
    }
    std::vector<size_t> undecided;
    bool has_decimal_comma = false;
    bool has_decimal_point = false;
    for (const size_t column : numeric) {
      const DecimalMark mark =
          options_.decimal == DecimalMark::kUnknown ? DetectColumnMark(column) : options_.decimal;
      layout_.columns[column].number_parser = ColumnNumberParser(mark);
      if (columns_.kind(column) != CellKind::kNumber) continue;
      if (mark == DecimalMark::kUnknown) undecided.push_back(column);
      has_decimal_comma = has_decimal_comma || mark == DecimalMark::kComma;
      has_decimal_point = has_decimal_point || mark == DecimalMark::kPoint;
    }
    // Locales with a decimal comma write 1234 as 1.234, and usually separate cells with semicolons.
    const bool may_group_with_points = has_decimal_comma
                                           ? columns_.separator() != ','
                                           : columns_.separator() == ';' && !has_decimal_point;
    const auto describe = [&](const Line& row, size_t column) {
      return fmt::format(
          "line {}: {} is {}, whose separator may be a decimal mark or a thousands separator",
          row.number, columns_.Describe(column), Quote(row[column]));
    };
    for (const size_t column : undecided) {
      if (const Line* const row = FindNumberWith('.', column);
          row != nullptr && may_group_with_points) {
        return InvalidArgument("{}; give --decimal point or --decimal comma",
                               describe(*row, column));
      }
      if (const Line* const row = FindNumberWith(',', column);
          row != nullptr && std::ranges::binary_search(layout_.attributes, column)) {
        options_.on_notice(describe(*row, column) +
                           "; the column is imported as strings without --decimal");
      }
    }
    return OkStatus();
  }

  std::string Summarize() const {
    constexpr size_t kMaxListed = 6;
    std::string summary =
        fmt::format("using line {} as the {}", layout_.line,
                    columns_.has_header() ? "header" : "first row, with no header");
    if (layout_.id) summary += "; ids from " + columns_.Describe(*layout_.id);
    std::vector<std::string> names;
    for (const size_t column : layout_.object.columns) names.push_back(columns_.Describe(column));
    if (names.empty()) return summary;
    if (names.size() > kMaxListed) {
      names = {fmt::format("the {} columns {} to {}", names.size(), names.front(), names.back())};
    }
    return fmt::format("{}; the {} from {}", summary, GetName(options_.field),
                       fmt::join(names, ", "));
  }

  const CsvColumns& columns_;
  const ReadOptions& options_;
  const std::span<const Line> rows_;
  CsvLayout layout_;
};

}  // namespace

StatusOr<CsvLayout> CsvLayout::Infer(const CsvSample& sample, const ReadOptions& options) {
  ASSIGN_OR_RETURN(const TableStart start, FindTableStart(sample, options));
  ASSIGN_OR_RETURN(const CsvColumns columns, CsvColumns::Create(sample, start, options));
  return LayoutBuilder(columns, options).Build(start);
}

}  // namespace nearwell::cli
