// Generates random attributes and filters, and evaluates them independently of the engine.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/sampling.h"
#include "tests/support/test_dataset.h"

namespace nearwell::model {

// A scalar, whose meaning is stated and not parsed.
struct Scalar {
  enum class Type : uint8_t { kBoolean, kNumber, kDate, kString };  // In sort order.

  std::string json;
  Type type;
  long double rank = 0;  // Orders the values of any type but kString.

  // Returns the content of a JSON string.
  std::optional<std::string> GetText() const;
  // Equal values, and only they, have equal keys.
  using Key = std::tuple<Type, long double, std::string>;
  Key GetKey() const { return {type, rank, type == Type::kString ? *GetText() : ""}; }
};

struct Attribute {
  std::string json;
  std::vector<Scalar> values;  // The scalars that a filter on its path sees.
  bool is_list = false;
};

// Keyed by top-level name.
using Attributes = std::map<std::string, Attribute>;

struct Filter {
  std::string text;
  std::function<bool(const std::string& id, const Attributes&)> matches;
};

// Returns the path of the scalars of attribute `name`, as a filter spells it.
std::string GetPath(const std::string& name);
const std::vector<std::string>& GetAttributeNames();

Attribute GenerateAttribute(const std::string& name, Random& random);
Attributes GenerateAttributes(Random& random);
std::string ToJson(const Attributes& attributes);

Filter GenerateFilter(Random& random, int max_depth = 2);

}  // namespace nearwell::model
