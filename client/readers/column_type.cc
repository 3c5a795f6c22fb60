#include "client/readers/column_type.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/dates.h"
#include "base/integers.h"
#include "client/readers/json/values.h"
#include "client/readers/read_options.h"
#include "client/readers/text_buffer.h"

namespace nearwell::cli {
namespace {

constexpr std::array<std::string_view, 7> kTypeNames = {"string",   "number",   "boolean", "date",
                                                        "date-dmy", "date-mdy", "list"};

// Consumes one element of a list as Python prints it, and writes it to `out`.
bool ConsumePythonElement(std::string_view& text, const ValueWriter& out) {
  if (text.starts_with('\'') || text.starts_with('"')) {
    size_t end = 1;
    while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
    std::string unescaped;
    // Python writes U+0080 to U+00FF as \xNN, where C means a byte.
    const std::string escaped = absl::StrReplaceAll(std::string(text.substr(1, end - 1)),
                                                    {{"\\\\", "\\\\"}, {"\\x", "\\u00"}});
    if (end >= text.size() || !absl::CUnescape(escaped, &unescaped) ||
        !ValidateText(unescaped).ok())
      return false;
    out.SetString(unescaped);
    text.remove_prefix(end + 1);
    return true;
  }
  const std::string_view word = text.substr(0, text.find_first_of(", \n"));
  text.remove_prefix(word.size());
  const std::optional<double> number = ParseNumber(word, DecimalMark::kUnknown);
  if (word == "None" || word == "nan") {
    out.SetNull();
  } else if (const std::optional<bool> boolean = ParseBoolean(word)) {
    out.SetBool(*boolean);
  } else if (IsLargeInteger(word)) {
    out.SetString(word);
  } else if (number && std::isfinite(*number) && !HasLeadingZero(word)) {
    out.SetNumber(*number);
  } else {
    return false;
  }
  return true;
}

std::optional<std::string> ConvertDate(std::string_view cell, ColumnType type) {
  if (ParseIsoInstant(cell)) return std::string(cell);
  if (type != ColumnType::kDate) {
    return ConvertToIso(
        cell, type == ColumnType::kDayFirstDate ? DateOrder::kDayFirst : DateOrder::kMonthFirst,
        /*allows_short_year=*/true);
  }
  std::optional<std::string> iso = ConvertToIso(cell, DateOrder::kDayFirst, true);
  return iso == ConvertToIso(cell, DateOrder::kMonthFirst, true) ? iso : std::nullopt;
}

// Returns whether `cell` is valid for `type`.
bool WriteValue(std::string_view cell, ColumnType type, ColumnNumberParser& number_parser,
                const ValueWriter& out) {
  const auto write = [&](const auto& value, auto setter) {
    if (value) (out.*setter)(*value);
    return value.has_value();
  };
  switch (type) {
    case ColumnType::kNumber: {
      if (IsLargeInteger(cell))
        return write(ParseLargeInteger(cell).transform([&](Int128) { return cell; }),
                     &ValueWriter::SetString);
      const std::optional<double> number = number_parser.Parse(cell);
      return number && std::isfinite(*number) && write(number, &ValueWriter::SetNumber);
    }
    case ColumnType::kBoolean:
      return write(cell == "0" || cell == "1" ? std::optional(cell == "1") : ParseBoolean(cell),
                   &ValueWriter::SetBool);
    case ColumnType::kList:
      return write(ParseList(cell), &ValueWriter::SetList);
    default:
      return write(ConvertDate(cell, type), &ValueWriter::SetString);
  }
}

}  // namespace

StatusOr<ColumnType> ParseColumnType(std::string_view name) {
  const auto* const found = std::ranges::find(kTypeNames, ToLower(name));
  if (found != kTypeNames.end()) return static_cast<ColumnType>(found - kTypeNames.begin());
  return InvalidArgument("--type has the type {}; expected one of {}", Quote(name),
                         ListColumnTypes());
}

std::string ListColumnTypes() { return fmt::to_string(fmt::join(kTypeNames, ", ")); }

bool IsMissing(std::string_view cell) {
  constexpr std::array<std::string_view, 11> kMarkers = {
      "", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "?"};
  return cell.size() <= 4 && (cell.empty() || !absl::ascii_isdigit(cell.back())) &&
         std::ranges::any_of(
             kMarkers, [&](std::string_view marker) { return EqualsIgnoreCase(cell, marker); });
}

std::optional<bool> ParseBoolean(std::string_view cell) {
  if (EqualsIgnoreCase(cell, "true")) return true;
  return EqualsIgnoreCase(cell, "false") ? std::optional(false) : std::nullopt;
}

std::optional<std::string> ParseList(std::string_view cell) {
  if (!cell.starts_with('[') || !cell.ends_with(']')) return std::nullopt;
  std::string elements;
  thread_local JsonValueParser parser;
  if (!cell.starts_with("['") &&
      parser
          .Parse(cell,
                 [&](json::value list) { return EncodeElements(list.get_array(), 2, elements); })
          .ok()) {
    return elements;
  }
  elements.clear();
  for (std::string_view text = Trim(cell.substr(1, cell.size() - 2)); !text.empty();) {
    if (!ConsumePythonElement(text, ValueWriter(elements, std::nullopt))) return std::nullopt;
    text = Trim(text);
    if (text.starts_with(',')) text = Trim(text.substr(1));
  }
  return elements;
}

Status ConvertCell(std::string_view name, std::string_view cell, ColumnType type,
                   ColumnNumberParser& number_parser, const ValueWriter& out) {
  if (type == ColumnType::kString) {
    out.SetString(cell);
    return OkStatus();
  }
  if (IsMissing(cell) || WriteValue(cell, type, number_parser, out)) return OkStatus();
  if (number_parser.IsContradictedBy(cell)) {
    return Error(StatusCode::kFailedPrecondition,
                 "{} is {}, but earlier rows were read with a decimal point; import again with "
                 "--decimal comma or --decimal point, and --replace",
                 Quote(name), Quote(cell));
  }
  return InvalidArgument(
      "{} is {}, which is not valid for the type {}{}", Quote(name), Quote(cell),
      kTypeNames[std::to_underlying(type)],
      type == ColumnType::kDate && (ConvertDate(cell, ColumnType::kDayFirstDate) ||
                                    ConvertDate(cell, ColumnType::kMonthFirstDate))
          ? "; use date-dmy or date-mdy"
          : "");
}

}  // namespace nearwell::cli
