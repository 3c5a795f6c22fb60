#include "tests/support/attribute_model.h"

#include <fmt/format.h>

#include <algorithm>

namespace nearwell::model {
namespace {

using enum Scalar::Type;

Scalar CreateString(const std::string& text) { return {fmt::format(R"("{}")", text), kString}; }

template <typename Values>
auto Pick(const Values& values, Random& random) {
  return std::data(values)[random() % std::size(values)];
}

Scalar GenerateNumber(Random& random) {
  static const std::vector<Scalar> kExtremes = {
      {"-2.5", kNumber, -2.5},
      {"1e300", kNumber, 1e300},
      {"9007199254740992", kNumber, 9007199254740992.0L},
      {R"("9007199254740993")", kNumber, 9007199254740993.0L},
      {R"("1768000000000000000")", kNumber, 1768000000000000000.0L},
      {R"("1768000000000000001")", kNumber, 1768000000000000001.0L},
      {R"("18446744073709551615")", kNumber, 18446744073709551615.0L},
      {R"("-9223372036854775807")", kNumber, -9223372036854775807.0L}};
  if (random() % 8 == 0) return Pick(kExtremes, random);
  const int value = static_cast<int>(random() % (random() % 2 == 0 ? 6 : 400)) - 1;
  return {std::to_string(value), kNumber, static_cast<long double>(value)};
}

// Returns one of a few instants, in one of several spellings.
Scalar GenerateDate(Random& random) {
  const uint64_t day = 1 + random() % 9;
  const uint64_t hour = random() % 3;
  const std::vector spellings = {fmt::format("2024-03-0{}T0{}:00:00Z", day, hour),
                                 fmt::format("2024-03-0{} 0{}:00", day, hour),
                                 fmt::format("2024-03-0{}T{}:30:00.000+10:30", day, 10 + hour),
                                 hour == 0 ? fmt::format("2024-03-0{}", day)
                                           : fmt::format("2024-03-0{}T0{}:00:00", day, hour)};
  return {CreateString(Pick(spellings, random)).json, kDate,
          static_cast<long double>(24 * day + hour)};
}

Scalar GenerateString(Random& random) {
  std::string text;
  for (uint64_t length = random() % 4; length > 0; --length)
    text += Pick(std::array{"a", "b", "é", "2"}, random);
  return CreateString(text);
}

Scalar GenerateScalar(const std::string& name, Random& random) {
  // These are too long to be indexed.
  if (name == "long") return CreateString(std::string(1000, 'a') + std::to_string(random() % 900));
  const std::map<std::string, uint64_t> kinds = {
      {"number", 0}, {"dense", 0}, {"date", 1}, {"string", 2}};
  switch (kinds.contains(name) ? kinds.at(name) : random() % 4) {
    case 0:
      return GenerateNumber(random);
    case 1:
      return GenerateDate(random);
    case 2:
      return GenerateString(random);
    default:
      return random() % 2 == 0 ? Scalar{"true", kBoolean, 1} : Scalar{"false", kBoolean, 0};
  }
}

// Returns nullopt if the types do not compare. A string that is also a date or a number compares as
// text with other strings, except that a date literal orders only dates.
std::optional<std::partial_ordering> Compare(const Scalar& value, const Scalar& literal,
                                             bool is_range) {
  if (value.type == literal.type && value.type != kString) return value.rank <=> literal.rank;
  if (!value.GetText() || !literal.GetText()) return std::nullopt;
  if (is_range && literal.type == kDate) return std::nullopt;
  return *value.GetText() <=> *literal.GetText();
}

using ValueTest = std::function<bool(const Attribute&)>;

// Returns the text after the path, and its test.
std::pair<std::string, ValueTest> GenerateTest(const std::string& name, bool prefers_range,
                                               Random& random) {
  const auto any = [](const auto& test) -> ValueTest {
    return [=](const Attribute& attribute) { return std::ranges::any_of(attribute.values, test); };
  };
  std::vector<Scalar> literals(random() % 3 == 0 ? 1 + random() % 40 : 1);
  std::vector<std::string> texts;
  for (Scalar& literal : literals) {
    literal = GenerateScalar(name, random);
    // A large integer may be written with or without quotes.
    if (literal.type == kNumber && literal.GetText() && random() % 2 == 0)
      literal.json = *literal.GetText();
    texts.push_back(literal.json);
  }
  const Scalar first = literals.front();
  const auto equals_any = [=](const Scalar& value) {
    return std::ranges::any_of(
        literals, [&](const Scalar& literal) { return value.GetKey() == literal.GetKey(); });
  };
  const std::string list = fmt::format("({})", fmt::join(texts, ", "));
  const uint64_t choice = random() % (prefers_range ? 4 : 10);
  if (choice < 4 && first.type != kBoolean) {
    return {std::array{"< ", "<= ", "> ", ">= "}[choice] + first.json,
            any([=](const Scalar& value) {
              const auto order = Compare(value, first, /*is_range=*/true);
              return order && std::array{std::is_lt(*order), std::is_lteq(*order),
                                         std::is_gt(*order), std::is_gteq(*order)}[choice];
            })};
  }
  if (choice == 4) {
    return {literals.size() == 1 ? "!= " + first.json : "NOT IN " + list,
            [=](const Attribute& attribute) {
              return std::ranges::all_of(attribute.values, [&](const Scalar& value) {
                return !equals_any(value) &&
                       std::ranges::any_of(literals, [&](const Scalar& literal) {
                         return Compare(value, literal, /*is_range=*/false).has_value();
                       });
              });
            }};
  }
  if (choice == 5 && literals.size() == 1) {
    return {": " + first.json, [=](const Attribute& attribute) {
              return attribute.is_list && any(equals_any)(attribute);
            }};
  }
  if (choice == 6 && first.GetText()) {
    const bool is_prefix = random() % 2 == 0;
    const std::string part =
        first.GetText()->contains("é") ? "é" : first.GetText()->substr(0, 1 + random() % 10);
    return {fmt::format(R"({} "{}")", is_prefix ? "STARTS WITH" : "CONTAINS", part),
            any([=](const Scalar& value) {
              const std::optional<std::string> text = value.GetText();
              return text && (is_prefix ? text->starts_with(part) : text->contains(part));
            })};
  }
  if (choice == 7) return {"IS NOT NULL", [](const Attribute& /*attribute*/) { return true; }};
  return {literals.size() == 1 ? "= " + first.json : "IN " + list, any(equals_any)};
}

Filter GenerateAttributeFilter(const std::string& name, bool prefers_range, Random& random) {
  auto [text, test] = GenerateTest(name, prefers_range, random);
  return {fmt::format("{} {}", GetPath(name), text),
          [name, test = std::move(test)](const std::string& /*id*/, const Attributes& attributes) {
            return attributes.contains(name) && test(attributes.at(name));
          }};
}

Filter Combine(const Filter& left, const Filter& right, bool is_conjunction) {
  return {fmt::format("({}) {} ({})", left.text, is_conjunction ? "AND" : "OR", right.text),
          [=](const std::string& id, const Attributes& attributes) {
            return is_conjunction ? left.matches(id, attributes) && right.matches(id, attributes)
                                  : left.matches(id, attributes) || right.matches(id, attributes);
          }};
}

Filter GenerateIdFilter(Random& random) {
  const std::string literal = std::to_string(random() % 300);
  const uint64_t choice = random() % 5;
  return {fmt::format(R"(id {} "{}")",
                      std::array{"=", "!=", "<", "STARTS WITH", "CONTAINS"}[choice], literal),
          [=](const std::string& id, const Attributes& /*attributes*/) {
            return std::array{id == literal, id != literal, id < literal, id.starts_with(literal),
                              id.contains(literal)}[choice];
          }};
}

}  // namespace

std::optional<std::string> Scalar::GetText() const {
  return json.starts_with('"') ? std::optional(json.substr(1, json.size() - 2)) : std::nullopt;
}

std::string GetPath(const std::string& name) { return name == "nested" ? "nested.inner" : name; }

const std::vector<std::string>& GetAttributeNames() {
  static const std::vector<std::string> kNames = {"number", "dense", "date",   "string",
                                                  "mixed",  "list",  "nested", "long"};
  return kNames;
}

Attribute GenerateAttribute(const std::string& name, Random& random) {
  Attribute attribute{.json = {}, .values = {}, .is_list = name == "list" && random() % 8 != 0};
  const bool has_elements = attribute.is_list || (name == "nested" && random() % 2 == 0);
  std::vector<std::string> elements(has_elements ? (attribute.is_list ? 0 : 1) + random() % 4 : 1);
  for (std::string& element : elements) {
    element = attribute.values.emplace_back(GenerateScalar(name, random)).json;
    if (name == "nested") element = fmt::format(R"({{"inner":{},"other":1}})", element);
  }
  attribute.json = has_elements ? fmt::format("[{}]", fmt::join(elements, ",")) : elements.front();
  return attribute;
}

Attributes GenerateAttributes(Random& random) {
  Attributes attributes;
  for (const std::string& name : GetAttributeNames()) {
    if (name == "dense" || random() % 5 != 0) attributes[name] = GenerateAttribute(name, random);
  }
  return attributes;
}

std::string ToJson(const Attributes& attributes) {
  std::vector<std::string> members;
  for (const auto& [name, attribute] : attributes)
    members.push_back(fmt::format(R"("{}":{})", name, attribute.json));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

Filter GenerateFilter(Random& random, int max_depth) {
  const uint64_t choice = random() % (max_depth == 0 ? 7 : 12);
  if (choice == 0) return GenerateIdFilter(random);
  if (choice < 7) {
    const std::string name = Pick(GetAttributeNames(), random);
    const bool is_interval = choice < 3;
    const Filter first = GenerateAttributeFilter(name, is_interval, random);
    return is_interval ? Combine(first, GenerateAttributeFilter(name, is_interval, random), true)
                       : first;
  }
  const Filter left = GenerateFilter(random, max_depth - 1);
  if (choice == 7) return {"NOT (" + left.text + ")", std::not_fn(left.matches)};
  return Combine(left, GenerateFilter(random, max_depth - 1), /*is_conjunction=*/choice < 10);
}

}  // namespace nearwell::model
