// The reversible escape that stops a spreadsheet from evaluating stored text as a formula.
#pragma once

#include <string>
#include <string_view>

namespace nearwell::cli {

// Prefixes an apostrophe to a formula, and to a formula that already has apostrophes before it.
std::string EscapeFormula(std::string text);

// The inverse of EscapeFormula().
std::string_view UnescapeFormula(std::string_view cell);

}  // namespace nearwell::cli
