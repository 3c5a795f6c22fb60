#include "core/filter/predicate.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/dates.h"

namespace nearwell {
namespace {

using Operator = Comparison::Operator;
using TextTest = std::function<bool(std::string_view text)>;

std::string EncodeNumber(double number) {
  return EncodeValueKey({EncodedValue::Kind::kNumber, number});
}

// Returns the keys of the type of `sort_key` that satisfy the range comparison `op` with it.
KeyRange CreateOrderedRange(Operator op, std::string_view sort_key) {
  KeyRange range = KeyRange::ForType(GetType(sort_key));
  const bool is_upper_bound = op == Operator::kLess || op == Operator::kLessOrEqual;
  (is_upper_bound ? range.end : range.begin) =
      op == Operator::kLess || op == Operator::kGreaterOrEqual ? std::string(sort_key)
                                                               : GetSuccessor(sort_key);
  return range;
}

KeyRange WithTextTest(KeyRange range, TextTest test) {
  range.test = [test = std::move(test)](std::string_view key) {
    const std::optional<std::string_view> text = GetText(key);
    return text && test(*text);
  };
  return range;
}

// Appends the dates, and if `with_numbers` is set the large integers, whose text passes `test`.
void AppendTextRanges(const TextTest& test, bool with_numbers, std::vector<KeyRange>& ranges) {
  ranges.push_back(WithTextTest(KeyRange::ForType(ValueType::kDate), test));
  if (!with_numbers) return;
  for (const KeyRange& range : GetLargeIntegerRanges()) ranges.push_back(WithTextTest(range, test));
}

std::vector<KeyRange> CompileRangeComparison(Operator op, std::string_view key, bool is_quoted) {
  std::vector<KeyRange> ranges;
  if (GetType(key) != ValueType::kString) ranges.push_back(CreateOrderedRange(op, GetSortKey(key)));
  if (!is_quoted) return ranges;
  const KeyRange strings = CreateOrderedRange(op, EncodePlainString(*GetText(key)));
  if (GetType(key) == ValueType::kDate) {
    ranges.push_back(WithTextTest(strings, IsPartialIsoDate));
    return ranges;
  }
  ranges.push_back(strings);
  AppendTextRanges(
      [strings](std::string_view text) {
        const std::string plain_key = EncodePlainString(text);
        return strings.begin <= plain_key && plain_key < strings.end;
      },
      /*with_numbers=*/GetType(key) == ValueType::kString, ranges);
  return ranges;
}

std::vector<KeyRange> CompileSubstringComparison(Operator op, const std::string& literal) {
  const TextTest test = [op, literal](std::string_view text) {
    return op == Operator::kContains ? text.contains(literal) : text.starts_with(literal);
  };
  // No byte of UTF-8 is 0xFF.
  std::vector<KeyRange> ranges = {
      op == Operator::kContains
          ? WithTextTest(KeyRange::ForType(ValueType::kString), test)
          : KeyRange{EncodePlainString(literal), EncodePlainString(literal) + '\xFF'}};
  AppendTextRanges(test, /*with_numbers=*/true, ranges);
  return ranges;
}

// Returns the values that cannot be compared with any of `literals`. A list is not among them,
// because its elements are compared instead.
std::vector<KeyRange> GetIncomparableRanges(std::span<const Literal> literals) {
  TypeMask types = kAllTypes & ~ToMask(ValueType::kList);
  bool has_string = false;
  for (const Literal& literal : literals) {
    types &= ~ToMask(GetType(literal.key));
    has_string = has_string || literal.is_quoted();
  }
  if (has_string) types &= ~(ToMask(ValueType::kString) | ToMask(ValueType::kDate));
  std::vector<KeyRange> ranges = Predicate::CreateLeaf({}, types).ranges;
  for (KeyRange& range : ranges) {
    if (has_string && GetType(range.begin) == ValueType::kNumber)
      range.test = [](std::string_view key) { return !GetText(key); };
  }
  return ranges;
}

Predicate CreateConjunction(std::vector<Predicate> operands) {
  return {.kind = Predicate::Kind::kAnd, .operands = std::move(operands)};
}

Predicate CompileComparison(const Comparison& comparison) {
  const AttributePath& path = comparison.path;
  std::vector<std::string> keys;
  std::vector<KeyRange> equal_ranges;
  for (const Literal& literal : comparison.literals) {
    keys.push_back(path.empty() && literal.is_quoted() ? EncodePlainString(*GetText(literal.key))
                                                       : literal.key);
    equal_ranges.push_back(KeyRange::ForSortKey(GetSortKey(keys.back())));
  }
  Predicate equal = Predicate::CreateLeaf(path, std::move(equal_ranges));
  switch (comparison.op) {
    case Operator::kIn:
      return equal;
    case Operator::kHas:
      return CreateConjunction({equal, Predicate::CreateLeaf(path, ToMask(ValueType::kList))});
    case Operator::kNotIn:
      if (keys.empty()) return Predicate::CreateLeaf(path, kAllTypes);
      return CreateConjunction({Predicate::CreateLeaf(path, kAllTypes), Predicate::Negate(equal),
                                Predicate::Negate(Predicate::CreateLeaf(
                                    path, GetIncomparableRanges(comparison.literals)))});
    case Operator::kIsNotNull:
      return Predicate::CreateLeaf(path, kAllTypes);
    case Operator::kStartsWith:
    case Operator::kContains:
      return Predicate::CreateLeaf(
          path, CompileSubstringComparison(comparison.op, std::string(*GetText(keys.front()))));
    default:
      return Predicate::CreateLeaf(path,
                                   CompileRangeComparison(comparison.op, keys.front(),
                                                          comparison.literals.front().is_quoted()));
  }
}

// Returns a kInterval of the leaves `a` and `b`, which must have the same path.
Predicate CreateInterval(Predicate a, Predicate b) {
  std::vector<KeyRange> ranges;
  for (const auto& [x, y] : std::views::cartesian_product(a.ranges, b.ranges)) {
    KeyRange range{std::max(x.begin, y.begin), std::min(x.end, y.end), x.test ? x.test : y.test};
    if (x.test && y.test)
      range.test = [x = x.test, y = y.test](std::string_view key) { return x(key) && y(key); };
    if (range.begin < range.end) ranges.push_back(std::move(range));
  }
  Predicate interval = Predicate::CreateLeaf(a.path, std::move(ranges));
  interval.kind = Predicate::Kind::kInterval;
  interval.operands = {std::move(a), std::move(b)};
  return interval;
}

bool IsRange(const Expression& expression) {
  return expression.kind == Expression::Kind::kComparison && expression.comparison.is_range();
}

// Ranks the operands of a conjunction by how few items they usually match, and how cheaply.
int EstimateCostRank(const Expression& expression) {
  if (expression.kind != Expression::Kind::kComparison) return 2;
  const Comparison& comparison = expression.comparison;
  if (comparison.op == Operator::kIn || comparison.op == Operator::kHas) return 0;
  return comparison.is_range() || comparison.op == Operator::kStartsWith ? 1 : 3;
}

}  // namespace

KeyRange KeyRange::ForType(ValueType type) {
  return {GetFirstKey(type), {static_cast<char>(std::to_underlying(type) + 1)}};
}

KeyRange KeyRange::ForSortKey(std::string_view sort_key) {
  return {std::string(sort_key), GetSuccessor(sort_key)};
}

Predicate Predicate::Compile(const Expression& expression) {
  if (expression.kind == Expression::Kind::kComparison)
    return CompileComparison(expression.comparison);
  if (expression.kind == Expression::Kind::kNot)
    return Negate(Compile(expression.operands.front()));
  std::vector<const Expression*> operands;
  for (const Expression& operand : expression.operands) operands.push_back(&operand);
  std::ranges::stable_sort(operands, {},
                           [](const Expression* operand) { return EstimateCostRank(*operand); });
  Predicate predicate{.kind = expression.kind == Expression::Kind::kAnd ? Kind::kAnd : Kind::kOr};
  // Pairs the bounds on each path, so that `a >= 1 AND a < 2` reads only the postings in between.
  std::map<AttributePath, size_t> unpaired_bounds;
  for (const Expression* operand : operands) {
    Predicate compiled = Compile(*operand);
    if (predicate.kind == Kind::kAnd && IsRange(*operand)) {
      if (const auto other = unpaired_bounds.extract(compiled.path)) {
        Predicate& bound = predicate.operands[other.mapped()];
        bound = CreateInterval(std::move(bound), std::move(compiled));
        continue;
      }
      unpaired_bounds.emplace(compiled.path, predicate.operands.size());
    }
    predicate.operands.push_back(std::move(compiled));
  }
  return predicate;
}

Predicate Predicate::CreateLeaf(AttributePath path, std::vector<KeyRange> ranges) {
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  ranges.erase(std::ranges::unique(ranges, {}, &KeyRange::begin).begin(), ranges.end());
  return {.path = std::move(path), .ranges = std::move(ranges)};
}

Predicate Predicate::CreateLeaf(AttributePath path, TypeMask types) {
  Predicate leaf{.path = std::move(path)};
  for (const ValueType type : kValueTypes) {
    if ((types & ToMask(type)) != 0) leaf.ranges.push_back(KeyRange::ForType(type));
  }
  return leaf;
}

Predicate Predicate::Negate(Predicate operand) {
  Predicate negation{.kind = Kind::kNot};
  negation.operands.push_back(std::move(operand));
  return negation;
}

bool Predicate::Accepts(std::string_view key) const {
  const auto range =
      std::ranges::partition_point(ranges, [&](const KeyRange& other) { return other.end <= key; });
  return range != ranges.end() && range->begin <= key && (!range->test || range->test(key));
}

TypeMask Predicate::GetTypes() const {
  TypeMask types = 0;
  for (const KeyRange& range : ranges) types |= ToMask(GetType(range.begin));
  return types;
}

std::vector<KeyRange> GetLargeIntegerRanges() {
  const auto has_text = [](std::string_view key) { return GetText(key).has_value(); };
  std::vector ranges = {CreateOrderedRange(Operator::kLess, EncodeNumber(-0x1p53)),
                        CreateOrderedRange(Operator::kGreater, EncodeNumber(0x1p53))};
  for (KeyRange& range : ranges) range.test = has_text;
  return ranges;
}

bool IsPartialIsoDate(std::string_view text) {
  return (text.size() == 4 || text.size() == 7) &&
         ParseIsoInstant((std::string(text) + "-01-01").substr(0, 10));
}

}  // namespace nearwell
