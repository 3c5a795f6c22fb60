// The types of attribute columns, and the conversion of a cell's text to each.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/readers/numbers.h"
#include "client/readers/row.h"

namespace nearwell::cli {

enum class ColumnType : uint8_t {
  kString,
  kNumber,
  kBoolean,
  kDate,  // A date whose day and month cannot be confused.
  kDayFirstDate,
  kMonthFirstDate,
  kList,
};

// Parses a type as --type spells it.
StatusOr<ColumnType> ParseColumnType(std::string_view name);
std::string ListColumnTypes();

// Returns whether `cell` is empty or a marker such as NA or NULL, which is a missing value in any
// column but one of strings.
bool IsMissing(std::string_view cell);

std::optional<bool> ParseBoolean(std::string_view cell);
// Returns the encoded elements of a flat list as JSON, Python or NumPy writes it, or nullopt.
std::optional<std::string> ParseList(std::string_view cell);

// Writes `cell`, which is in the column `name`, to `out` as a `type`. It writes nothing for a
// missing value.
Status ConvertCell(std::string_view name, std::string_view cell, ColumnType type,
                   ColumnNumberParser& number_parser, const ValueWriter& out);

}  // namespace nearwell::cli
