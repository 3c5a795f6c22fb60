// The syntax tree of a filter. docs/filters.md specifies the language.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "core/attributes/value_key.h"

namespace nearwell {

struct Literal {
  std::string key;  // See value_key.h.
  std::string source_text;
  size_t column;

  bool is_quoted() const { return source_text.starts_with('"') || source_text.starts_with('\''); }
};

struct Comparison {
  enum class Operator : uint8_t {
    kIn,     // Also `=`.
    kNotIn,  // Also `!=`.
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kHas,
    kStartsWith,
    kContains,
    kIsNotNull,
  };

  AttributePath path;  // Empty for the item's id.
  size_t column = 0;
  Operator op = Operator::kIn;
  std::string_view operator_text;  // A spelling of `op` that takes one literal.
  std::vector<Literal> literals;

  bool is_range() const { return op >= Operator::kLess && op <= Operator::kGreaterOrEqual; }
};

struct Expression {
  enum class Kind : uint8_t { kComparison, kAnd, kOr, kNot };

  Kind kind = Kind::kComparison;
  Comparison comparison{};
  std::vector<Expression> operands{};
};

struct Filter {
  std::string_view field;  // The field of the request, which errors name.
  Expression root;

  // Parses `text`. A syntax error reports the column and the text that starts there. `field` must
  // outlive the result.
  static StatusOr<Filter> Parse(std::string_view text, std::string_view field = "filter");
};

// Parses the name of an attribute in the request's `field`. It is spelled as in a filter, but a
// name with spaces or punctuation needs no quotes unless it has a dot. A bare `id` gives an empty
// path.
StatusOr<AttributePath> ParsePath(std::string_view text, std::string_view field);

// Returns INVALID_ARGUMENT if the attribute `names` in the request's `field` exceed their limit.
template <typename Names>
Status CheckNameList(const Names& names, std::string_view field) {
  size_t bytes = 0;
  for (const std::string& name : names) bytes += name.size();
  if (bytes <= limits::kNameListBytes) return OkStatus();
  return WithField(field, InvalidArgument("the names in {} have {} bytes; the limit is {}", field,
                                          bytes, limits::kNameListBytes));
}

// Returns `path` as a filter would spell it.
std::string FormatPath(const AttributePath& path);

}  // namespace nearwell
