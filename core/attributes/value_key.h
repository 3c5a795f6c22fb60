// Encodes attribute values as keys, whose byte order is the order of what the values mean.
//
// A key is a ValueType, then a part that orders the values of that type. A date, or an integer that
// is stored as a string, then has its text too. The key without that text is its *sort key*.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/attributes/encoding.h"

namespace nearwell {

// A string in ISO 8601 form is a date. One that holds a 64-bit integer beyond 2^53 is a number.
// All lists have the same key, as do all objects.
enum class ValueType : uint8_t { kBoolean, kNumber, kDate, kString, kList, kObject };

inline constexpr std::array kValueTypes = {ValueType::kBoolean, ValueType::kNumber,
                                           ValueType::kDate,    ValueType::kString,
                                           ValueType::kList,    ValueType::kObject};

// A set of types, with one bit for each.
using TypeMask = uint8_t;
constexpr TypeMask ToMask(ValueType type) { return 1 << std::to_underlying(type); }

std::string_view GetName(ValueType type);

// Appends the key of `value`, which must not be null, to `key`.
void AppendKey(const EncodedValue& value, std::string& key);

inline std::string EncodeValueKey(const EncodedValue& value) {
  std::string key;
  AppendKey(value, key);
  return key;
}

// Returns the smallest key of `type`.
inline std::string GetFirstKey(ValueType type) { return {static_cast<char>(type)}; }
// Returns the key of `text` as a kString, whatever it contains.
inline std::string EncodePlainString(std::string_view text) {
  return GetFirstKey(ValueType::kString).append(text);
}

inline ValueType GetType(std::string_view key) { return static_cast<ValueType>(key.front()); }
inline bool IsScalar(ValueType type) { return type < ValueType::kList; }

std::string_view GetSortKey(std::string_view key);
// Returns the string that the value is stored as, or nullopt if it is not stored as one.
std::optional<std::string_view> GetText(std::string_view key);
// Returns the smallest key above all those that have `sort_key`.
std::string GetSuccessor(std::string_view sort_key);

// Returns the scalar that `key` encodes. The result may refer to `key`.
EncodedValue DecodeKey(std::string_view key);

// Calls `visit` with the key of each value at `path`. `key` is scratch.
template <typename Visitor>
void ForEachKey(std::string_view attributes, const AttributePath& path, std::string& key,
                Visitor visit) {
  ForEachValue(attributes, path, [&](const EncodedValue& value) {
    key.clear();
    AppendKey(value, key);
    visit(std::string_view(key));
  });
}

}  // namespace nearwell
