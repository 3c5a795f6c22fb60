#include "client/readers/csv/object_columns.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "base/coordinate_names.h"
#include "client/readers/fingerprint.h"

namespace nearwell::cli {
namespace {

class ObjectColumnChooser {
 public:
  using Indexes = std::vector<size_t>;
  using Line = CsvSample::Line;

  ObjectColumnChooser(const CsvColumns& columns, std::optional<size_t> id,
                      const ReadOptions& options)
      : columns_(columns), id_(id), options_(options), rows_(columns.rows()) {}

  StatusOr<ObjectColumns> Choose() const {
    ObjectColumns object;
    ASSIGN_OR_RETURN(object.columns, FindByName());
    const bool is_id_only = options_.allow_id_only && id_ && columns_.size() == 1;
    object.is_guessed = object.columns.empty() && !is_id_only;
    if (object.is_guessed && !rows_.empty()) {
      ASSIGN_OR_RETURN(object.columns, is_vector() ? GuessVector() : GuessSingleColumn());
    }
    // In a column that is named as the vector, "1,5" is a list unless the dimension is 1.
    object.is_list = is_vector() && object.columns.size() == 1 &&
                     (columns_.kind(object.columns[0]) == CellKind::kList ||
                      (!object.is_guessed && options_.dimension != 1));
    return object;
  }

 private:
  bool is_vector() const { return options_.field == ObjectField::kVector; }

  // Returns the columns other than the id that satisfy `predicate`.
  template <typename Predicate>
  Indexes Select(Predicate predicate) const {
    return std::views::iota(0UZ, columns_.size()) |
           std::views::filter([&](size_t column) { return column != id_ && predicate(column); }) |
           std::ranges::to<std::vector>();
  }

  std::vector<std::string> GetNames(const Indexes& columns) const {
    return columns | std::views::transform([&](size_t column) { return columns_.name(column); }) |
           std::ranges::to<std::vector>();
  }

  // Looks for the columns of --column, else the default name, else the collection's coordinates.
  StatusOr<Indexes> FindByName() const {
    Indexes found;
    if (options_.object) {
      ASSIGN_OR_RETURN(const Indexes listed,
                       columns_.ResolveList(*options_.object, options_.field));
      ASSIGN_OR_RETURN(found, options_.OrderCoordinates(GetNames(listed)));
      for (size_t& index : found) index = listed[index];
      return found;
    }
    ASSIGN_OR_RETURN(const std::optional<size_t> named, columns_.Find(options_.object_name()));
    if (named) return Indexes{*named};
    for (const std::string& name : options_.schema.coordinates) {
      ASSIGN_OR_RETURN(const std::optional<size_t> column, columns_.Find(name));
      if (!column) return Indexes{};
      found.push_back(*column);
    }
    return found;
  }

  StatusOr<Indexes> GuessSingleColumn() const {
    const bool is_text = options_.field == ObjectField::kText;
    Indexes candidates = Select([](size_t /*column*/) { return true; });
    if (candidates.size() != 1 || (is_text && columns_.kind(candidates[0]) == CellKind::kList)) {
      candidates = Select([&](size_t column) {
        if (is_text) return columns_.kind(column) >= CellKind::kCode;
        if (options_.field == ObjectField::kSparse)
          return std::ranges::all_of(rows_,
                                     [&](const Line& row) { return row[column].contains(':'); });
        return std::ranges::all_of(rows_, [&](const Line& row) {
          return IsHex(row[column]) && row[column].size() == std::max(rows_[0][column].size(), 2UZ);
        });
      });
    }
    if (candidates.size() == 1) return candidates;
    if (candidates.empty()) return NoCandidateError();
    return InvalidArgument(
        "select the {} with --column{}; {}", GetName(options_.field),
        is_text ? ", or read each line as one text with --input-format text" : "",
        columns_.DescribeTop());
  }

  StatusOr<Indexes> GuessVector() const {
    const Indexes lists =
        Select([&](size_t column) { return columns_.kind(column) == CellKind::kList; });
    Indexes numeric = Select([&](size_t column) {
      return columns_.kind(column) == CellKind::kNumber && !IsKey(column);
    });
    if (!lists.empty()) {
      // A list no longer than the numeric columns, such as a phone number, may be an attribute.
      std::vector<double> values;
      const bool is_short = ParseNumbers(rows_[0][lists[0]], values).ok() &&
                            values.size() <= numeric.size() && numeric.size() > 1;
      return lists.size() == 1 && !is_short && !IsSpaceGrouped(lists[0])
                 ? StatusOr<Indexes>(lists)
                 : AmbiguousVectorError(lists, 1);
    }
    if (numeric.empty()) return NoCandidateError();
    if (options_.is_matrix) return numeric;
    return columns_.has_header() ? GuessNamedCoordinates(numeric)
                                 : CheckUnnamedCoordinates(numeric);
  }

  StatusOr<Indexes> GuessNamedCoordinates(const Indexes& numeric) const {
    if (!options_.schema.coordinates.empty()) {
      return InvalidArgument(
          "the collection's coordinates are {}; rename the columns, or list them in that order "
          "with --column; {}",
          QuoteAll(options_.schema.coordinates), columns_.DescribeTop());
    }
    if (Indexes position = FindLatitudeAndLongitude(numeric); !position.empty()) return position;
    // Stored vectors without names may have taken these columns in either order.
    if (Indexes series = FindNumberedSeries(numeric);
        !series.empty() && (!options_.has_unnamed_vectors || std::ranges::is_sorted(series)))
      return series;
    if (options_.has_unnamed_vectors && numeric.size() > 1) {
      return InvalidArgument(
          "the collection has no coordinate names to match with {}; list the columns in its order "
          "with --column",
          QuoteAll(GetNames(numeric)));
    }
    constexpr std::array<std::string_view, 9> kAxisNames = {
        "x", "y", "z", "lat", "latitude", "lon", "lng", "long", "longitude"};
    Indexes axes = Select([&](size_t column) {
      return std::ranges::contains(kAxisNames, ToLower(columns_.name(column)));
    });
    if (axes.size() > 1 && std::ranges::includes(axes, numeric)) return axes;
    // Among other columns, any numeric one could be an attribute.
    if (columns_.size() == (id_ ? 2 : 1)) return numeric;
    return AmbiguousVectorError(numeric, numeric.size());
  }

  // Returns nothing unless the metric is haversine, and the names settle both columns.
  Indexes FindLatitudeAndLongitude(const Indexes& numeric) const {
    Indexes position;
    for (const auto has_name : {IsLatitudeName, IsLongitudeName}) {
      const Indexes columns = Select([&](size_t column) {
        return std::ranges::contains(numeric, column) && has_name(ToLower(columns_.name(column)));
      });
      if (options_.metric != "haversine" || columns.size() != 1) return {};
      position.push_back(columns.front());
    }
    return position;
  }

  // Returns the columns such as v0, v1 and v2 in numeric order, if they are most of `numeric`.
  Indexes FindNumberedSeries(const Indexes& numeric) const {
    std::map<std::string, std::multimap<uint64_t, size_t>> series_by_prefix;
    for (const size_t column : Select([](size_t /*column*/) { return true; })) {
      const std::string& name = columns_.name(column);
      const size_t prefix_size = name.find_last_not_of("0123456789") + 1;
      if (uint64_t number = 0; absl::SimpleAtoi(name.substr(prefix_size), &number)) {
        series_by_prefix[ToLower(name.substr(0, prefix_size))].emplace(number, column);
      }
    }
    const auto is_numeric = [&](size_t column) {
      return std::ranges::binary_search(numeric, column);
    };
    for (const auto& [prefix, series] : series_by_prefix) {
      const size_t numeric_count = std::ranges::count_if(std::views::values(series), is_numeric);
      if (series.size() > 1 && 2 * numeric_count > numeric.size()) {
        return Indexes(std::from_range, std::views::values(series));
      }
    }
    return {};
  }

  // Without a header every numeric column is a coordinate, unless the first or last looks like a
  // label.
  StatusOr<Indexes> CheckUnnamedCoordinates(const Indexes& numeric) const {
    if (numeric.size() == 1 || numeric.size() == options_.dimension || rows_.size() < 3)
      return numeric;
    const size_t integer_count =
        std::ranges::count_if(numeric, [&](size_t column) { return IsInteger(column); });
    if (numeric[0] == 0 && (IsRowNumber(0) || (IsInteger(0) && integer_count < numeric.size()))) {
      return InvalidArgument(
          "the table has no header, and column 1 could be ids or a coordinate; give --id 1, or "
          "--column "
          "1:{}",
          numeric.back() + 1);
    }
    if (numeric.size() > 2 && integer_count == 1 && IsInteger(numeric.back())) {
      return InvalidArgument(
          "the table has no header, and column {1} could be a label or a coordinate; give --column "
          "{0}:{2} or --column {0}:{1}",
          numeric[0] + 1, numeric.back() + 1, numeric.end()[-2] + 1);
    }
    return numeric;
  }

  // Returns whether the name is that of a data frame's index, or of a key such as user_id.
  bool IsKey(size_t column) const {
    const std::string& name = columns_.name(column);
    return columns_.has_header() &&
           ((column == 0 && columns_.StartsUnnamed()) || EqualsIgnoreCase(name, "index") ||
            name.ends_with("Id") ||
            EqualsIgnoreCase(name.substr(name.find_last_of(" _") + 1), "id"));
  }

  // Returns whether every cell could be one number with spaces between its thousands, as in 1
  // 234,5.
  bool IsSpaceGrouped(size_t column) const {
    return std::ranges::all_of(rows_, [&](const Line& row) {
      const std::string cell = absl::StrReplaceAll(std::string(row[column]), {{" ", "\u00A0"}});
      return ClassifyCell(cell) <= CellKind::kNumber;
    });
  }

  bool IsInteger(size_t column) const {
    return std::ranges::all_of(rows_, [&](const Line& row) {
      return row[column].find_first_of(".,eE") == std::string_view::npos;
    });
  }

  bool IsRowNumber(size_t column) const {
    const auto breaks_sequence = [&](const Line& row, const Line& next) {
      return ParseNumber(next[column], DecimalMark::kUnknown) !=
             ParseNumber(row[column], DecimalMark::kUnknown).value_or(NAN) + 1;
    };
    return rows_.size() > 2 && IsInteger(column) &&
           std::ranges::adjacent_find(rows_, breaks_sequence) == rows_.end();
  }

  Status NoCandidateError() const {
    return options_.MetricMismatchError(fmt::format(
        "no column has that type; give another --metric, or --column; {}", columns_.DescribeTop()));
  }

  // The example in the message lists the first `example_size` of `candidates`.
  Status AmbiguousVectorError(const Indexes& candidates, size_t example_size) const {
    constexpr size_t kMaxListed = 12;
    std::vector<std::string> names;
    for (const size_t column : candidates | std::views::take(example_size)) {
      names.push_back(columns_.has_header() ? columns_.name(column) : std::to_string(column + 1));
    }
    const std::string example = names.size() > kMaxListed ? names.front() + ":" + names.back()
                                                          : fmt::to_string(fmt::join(names, ","));
    return InvalidArgument("the vector columns are ambiguous; select them, as in --column {}; {}",
                           Quote(example), columns_.DescribeTop());
  }

  const CsvColumns& columns_;
  const std::optional<size_t> id_;
  const ReadOptions& options_;
  const std::span<const Line> rows_;
};

}  // namespace

StatusOr<ObjectColumns> ChooseObjectColumns(const CsvColumns& columns, std::optional<size_t> id,
                                            const ReadOptions& options) {
  return ObjectColumnChooser(columns, id, options).Choose();
}

}  // namespace nearwell::cli
