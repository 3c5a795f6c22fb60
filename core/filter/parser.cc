//   filter     = term { "AND" term } | term { "OR" term }
//   term       = "NOT" term | "(" filter ")" | path test
//   path       = name { "." name }
//   test       = operator literal | [ "NOT" ] "IN" "(" [ literal { "," literal } ] ")"
//              | "IS" [ "NOT" ] "NULL" | "STARTS" "WITH" string | "CONTAINS" string
//   name       = word | string
//   literal    = number | string | "true" | "false"
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/dates.h"
#include "base/integers.h"
#include "base/limits.h"
#include "core/filter/filter.h"
#include "core/space/text/folding.h"

namespace nearwell {
namespace {

using Operator = Comparison::Operator;

// Longer tokens come first, so that "<=" is not parsed as "<".
constexpr auto kOperators =
    std::to_array<std::pair<std::string_view, Operator>>({{"!=", Operator::kNotIn},
                                                          {"==", Operator::kIn},
                                                          {"<=", Operator::kLessOrEqual},
                                                          {">=", Operator::kGreaterOrEqual},
                                                          {"=", Operator::kIn},
                                                          {"<", Operator::kLess},
                                                          {">", Operator::kGreater},
                                                          {":", Operator::kHas}});

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
}

Expression Negate(Expression operand) {
  Expression negation{.kind = Expression::Kind::kNot};
  negation.operands.push_back(std::move(operand));
  return negation;
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view field) : field_(field), remaining_(text) {}

  StatusOr<Expression> ParseWholeFilter() {
    ASSIGN_OR_RETURN(Expression expression, ParseExpression(0));
    if (!remaining_.empty()) return MakeExpectedError("AND, OR or the end");
    return expression;
  }

  StatusOr<AttributePath> ParseWholePath() {
    ASSIGN_OR_RETURN(AttributePath path, ParsePath(/*allows_any_word=*/true));
    if (!remaining_.empty()) return MakeExpectedError("a dot or the end");
    return path;
  }

 private:
  StatusOr<Expression> ParseExpression(size_t depth) {
    Expression expression;
    ASSIGN_OR_RETURN(expression.operands.emplace_back(), ParseTerm(depth));
    const bool is_disjunction = PeekKeyword("OR");
    expression.kind = is_disjunction ? Expression::Kind::kOr : Expression::Kind::kAnd;
    while (ConsumeKeyword(is_disjunction ? "OR" : "AND")) {
      ASSIGN_OR_RETURN(expression.operands.emplace_back(), ParseTerm(depth));
    }
    if (PeekKeyword(is_disjunction ? "AND" : "OR"))
      return MakeSyntaxError("mixing AND with OR requires parentheses");
    if (expression.operands.size() == 1) return std::move(expression.operands.front());
    return expression;
  }

  StatusOr<Expression> ParseTerm(size_t depth) {
    if (depth > limits::kFilterDepth) {
      return MakeSyntaxError(fmt::format(
          "the expression is nested too deeply; the limit is {} levels", limits::kFilterDepth));
    }
    if (ConsumeKeyword("NOT")) {
      ASSIGN_OR_RETURN(Expression operand, ParseTerm(depth + 1));
      return Negate(std::move(operand));
    }
    if (!ConsumeToken("(")) return ParseComparison();
    ASSIGN_OR_RETURN(Expression expression, ParseExpression(depth + 1));
    if (!ConsumeToken(")")) return MakeExpectedError("AND, OR or )");
    return expression;
  }

  StatusOr<Expression> ParseComparison() {
    Expression expression;
    Comparison& comparison = expression.comparison;
    comparison.column = GetColumn();
    ASSIGN_OR_RETURN(comparison.path, ParsePath(/*allows_any_word=*/false));
    if (ConsumeKeyword("IS")) {
      comparison.op = Operator::kIsNotNull;
      const bool is_negated = ConsumeKeyword("NOT");
      if (!ConsumeKeyword("NULL")) return MakeExpectedError("NULL or NOT NULL");
      return is_negated ? std::move(expression) : Negate(std::move(expression));
    }
    RETURN_IF_ERROR(PeekKeyword("NOT") || PeekKeyword("IN") ? ParseListTest(comparison)
                                                            : ParseBinaryTest(comparison));
    return expression;
  }

  Status ParseListTest(Comparison& comparison) {
    const bool is_negated = ConsumeKeyword("NOT");
    comparison.op = is_negated ? Operator::kNotIn : Operator::kIn;
    comparison.operator_text = is_negated ? "!=" : "=";
    if (!ConsumeKeyword("IN")) return MakeExpectedError("IN");
    if (!ConsumeToken("(")) return MakeExpectedError("a list in parentheses, such as (1, 2)");
    while (!ConsumeToken(")")) {
      if (!comparison.literals.empty() && !ConsumeToken(","))
        return MakeExpectedError("a comma or )");
      ASSIGN_OR_RETURN(comparison.literals.emplace_back(), ParseLiteral());
    }
    return OkStatus();
  }

  Status ParseBinaryTest(Comparison& comparison) {
    auto& op = comparison.op;
    if (ConsumeKeyword("CONTAINS")) {
      std::tie(comparison.operator_text, op) = std::pair("CONTAINS", Operator::kContains);
    } else if (ConsumeKeyword("STARTS")) {
      if (!ConsumeKeyword("WITH")) return MakeExpectedError("WITH");
      std::tie(comparison.operator_text, op) = std::pair("STARTS WITH", Operator::kStartsWith);
    } else {
      const auto* const entry = std::ranges::find_if(
          kOperators, [&](const auto& candidate) { return ConsumeToken(candidate.first); });
      if (entry == kOperators.end()) {
        return MakeExpectedError(
            "one of = != < <= > >= : IN, NOT IN, IS NULL, IS NOT NULL, STARTS WITH or CONTAINS");
      }
      std::tie(comparison.operator_text, op) = *entry;
    }
    if ((op == Operator::kContains || op == Operator::kStartsWith) && !PeekString())
      return MakeExpectedError("a quoted string");
    if (comparison.is_range() && (PeekKeyword("true") || PeekKeyword("false")))
      return MakeSyntaxError("booleans do not support <, <=, > or >=");
    ASSIGN_OR_RETURN(comparison.literals.emplace_back(), ParseLiteral());
    return OkStatus();
  }

  StatusOr<Literal> ParseLiteral() {
    using enum EncodedValue::Kind;
    if (PeekKeyword("NULL")) return MakeSyntaxError("a null is tested by IS NULL or IS NOT NULL");
    Literal literal{{}, {}, GetColumn()};
    const char* const begin = remaining_.data();
    if (PeekKeyword("true") || PeekKeyword("false")) {
      literal.key = EncodeValueKey({kBoolean, PeekKeyword("true") ? 1.0 : 0.0});
      ConsumeToken(PeekWord());
    } else if (PeekString()) {
      ASSIGN_OR_RETURN(const std::string text, ParseString());
      literal.key = EncodeValueKey({.kind = kString, .bytes = text});
    } else {
      ASSIGN_OR_RETURN(literal.key, ParseNumber());
    }
    literal.source_text.assign(begin, remaining_.data());
    return literal;
  }

  // With `allows_any_word`, an unquoted name extends to the next dot.
  StatusOr<AttributePath> ParsePath(bool allows_any_word) {
    const bool is_quoted = PeekString();
    AttributePath path;
    do {
      ASSIGN_OR_RETURN(path.emplace_back(), ParseName(allows_any_word));
    } while (ConsumeToken("."));
    if (!is_quoted && path == AttributePath{"id"}) path.clear();
    return path;
  }

  StatusOr<std::string> ParseName(bool allows_any_word) {
    if (PeekString()) return ParseString();
    const std::string_view word =
        allows_any_word ? remaining_.substr(0, remaining_.find('.')) : PeekWord();
    if (word.empty() || (!allows_any_word && (PeekKeyword("AND") || PeekKeyword("OR"))))
      return MakeExpectedError("an attribute name");
    remaining_.remove_prefix(word.size());
    return std::string(word);
  }

  StatusOr<std::string> ParseString() {
    std::string unescaped;
    for (size_t i = 1; i < remaining_.size(); ++i) {
      if (remaining_[i] == remaining_.front()) {
        remaining_.remove_prefix(i + 1);
        return unescaped;
      }
      if (remaining_[i] == '\\' && i + 1 < remaining_.size()) {
        if (remaining_.find_first_of("\\\"'", i + 1) != i + 1) {
          remaining_.remove_prefix(i);
          return MakeSyntaxError("a backslash may only precede a quote or a backslash");
        }
        ++i;
      }
      unescaped += remaining_[i];
    }
    return MakeSyntaxError("unterminated string literal");
  }

  // Returns the key of a number.
  StatusOr<std::string> ParseNumber() {
    double number = 0;
    const auto [end, error] = std::from_chars(remaining_.begin(), remaining_.end(), number);
    if (ParseIsoInstant(remaining_.substr(0, std::string_view("YYYY-MM-DD").size())))
      return MakeSyntaxError(R"(a date needs quotes, as in "2024-03-01")");
    if (error != std::errc() || !std::isfinite(number) ||
        (end != remaining_.end() && IsWordCharacter(*end))) {
      return MakeExpectedError("a number, a quoted string, true or false");
    }
    const std::string_view text(remaining_.begin(), end);
    const bool is_large = IsLargeInteger(text);
    if (is_large && !ParseLargeInteger(text))
      return MakeSyntaxError("an integer beyond 64 bits is not exact; compare it as a string");
    remaining_.remove_prefix(text.size());
    return is_large ? EncodeValueKey({.kind = EncodedValue::Kind::kString, .bytes = text})
                    : EncodeValueKey({EncodedValue::Kind::kNumber, number});
  }

  void SkipSpaces() {
    remaining_ = {std::ranges::find_if_not(remaining_, absl::ascii_isspace), remaining_.end()};
  }

  std::string_view PeekWord() {
    SkipSpaces();
    return {remaining_.begin(), std::ranges::find_if_not(remaining_, IsWordCharacter)};
  }

  bool PeekString() {
    SkipSpaces();
    return remaining_.starts_with('"') || remaining_.starts_with('\'');
  }

  bool PeekKeyword(const char* keyword) {
    const std::string_view word = PeekWord();
    return absl::EqualsIgnoreCase({word.data(), word.size()}, keyword);
  }

  bool ConsumeKeyword(const char* keyword) {
    return PeekKeyword(keyword) && ConsumeToken(PeekWord());
  }

  bool ConsumeToken(std::string_view token) {
    SkipSpaces();
    if (!remaining_.starts_with(token)) return false;
    remaining_.remove_prefix(token.size());
    return true;
  }

  // Returns the column of the next token. Each byte is counted once, so parsing takes linear time.
  size_t GetColumn() {
    SkipSpaces();
    column_ += CountCodePoints({counted_end_, remaining_.data()});
    counted_end_ = remaining_.data();
    return column_;
  }

  Status MakeExpectedError(std::string_view expected) {
    return MakeSyntaxError(fmt::format("expected {}", expected));
  }

  Status MakeSyntaxError(std::string_view message) {
    const size_t column = GetColumn();
    return WithField(field_,
                     InvalidArgument("{}, column {} (at {}): {}", field_, column,
                                     remaining_.empty() ? "the end" : Quote(remaining_), message));
  }

  std::string_view field_;
  std::string_view remaining_;
  const char* counted_end_ = remaining_.data();
  size_t column_ = 1;  // The column of `counted_end_`.
};

Status CheckSize(std::string_view text, std::string_view field) {
  if (text.size() <= limits::kFilterBytes) return OkStatus();
  return WithField(field, InvalidArgument("{} has {} bytes; the limit is {}", field, text.size(),
                                          limits::kFilterBytes));
}

}  // namespace

StatusOr<Filter> Filter::Parse(std::string_view text, std::string_view field) {
  RETURN_IF_ERROR(CheckSize(text, field));
  ASSIGN_OR_RETURN(Expression root, Parser(text, field).ParseWholeFilter());
  return Filter{field, std::move(root)};
}

StatusOr<AttributePath> ParsePath(std::string_view text, std::string_view field) {
  RETURN_IF_ERROR(CheckSize(text, field));
  return Parser(text, field).ParseWholePath();
}

std::string FormatPath(const AttributePath& path) {
  if (path.empty()) return "id";
  std::vector<std::string> names;
  for (const std::string& name : path) {
    const std::string upper_name = absl::AsciiStrToUpper(name);
    const bool needs_quotes = name.empty() || !std::ranges::all_of(name, IsWordCharacter) ||
                              upper_name == "AND" || upper_name == "OR" || upper_name == "NOT" ||
                              (name == "id" && path.size() == 1);
    names.push_back(needs_quotes
                        ? '"' + absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"'
                        : name);
  }
  return fmt::to_string(fmt::join(names, "."));
}

}  // namespace nearwell
