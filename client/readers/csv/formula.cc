#include "client/readers/csv/formula.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

namespace nearwell::cli {
namespace {

bool NeedsEscape(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  const size_t start = text.find_first_not_of(" \n");
  if (start == text.npos || !std::string_view("=+-@\t\r").contains(text[start])) return false;
  double number = 0;
  return !absl::SimpleAtod({text.data(), text.size()}, &number) || !std::isfinite(number);
}

}  // namespace

std::string EscapeFormula(std::string text) {
  if (NeedsEscape(text)) text.insert(0, 1, '\'');
  return text;
}

std::string_view UnescapeFormula(std::string_view cell) {
  return cell.starts_with('\'') && NeedsEscape(cell) ? cell.substr(1) : cell;
}

}  // namespace nearwell::cli
