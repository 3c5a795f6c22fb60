#include "core/attributes/value_key.h"

#include <bit>

#include "base/bytes.h"
#include "base/dates.h"
#include "base/integers.h"

namespace nearwell {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
// A 64-bit integer is within 1,024 of the nearest double.
constexpr int kResidualBias = 2048;

template <typename Integer>
void AppendBigEndian(Integer value, std::string& key) {
  key.append(AsBytes(std::array{std::byteswap(value)}));
}

// Appends the key of the number `rounded` + `residual`. Rounding preserves order, so numbers sort
// by the nearest double and then by the residual.
void AppendNumber(double rounded, int residual, std::string& key) {
  const auto bits = std::bit_cast<uint64_t>(rounded + 0.0);  // The addition turns -0 into 0.
  key += static_cast<char>(ValueType::kNumber);
  AppendBigEndian((bits & kSignBit) != 0 ? ~bits : bits | kSignBit, key);
  AppendBigEndian(static_cast<uint16_t>(residual + kResidualBias), key);
}

void AppendString(std::string_view text, std::string& key) {
  if (const std::optional<Instant> instant = ParseIsoInstant(text)) {
    key += static_cast<char>(ValueType::kDate);
    AppendBigEndian(static_cast<uint64_t>(instant->seconds) ^ kSignBit, key);
    AppendBigEndian(instant->nanoseconds, key);
  } else if (const std::optional<Int128> integer = ParseLargeInteger(text)) {
    const auto rounded = static_cast<double>(*integer);
    AppendNumber(rounded, static_cast<int>(*integer - static_cast<Int128>(rounded)), key);
  } else {
    key += static_cast<char>(ValueType::kString);
  }
  key.append(text);
}

}  // namespace

std::string_view GetName(ValueType type) {
  return std::array{
      "boolean", "number", "date", "string", "list", "object"}[std::to_underlying(type)];
}

void AppendKey(const EncodedValue& value, std::string& key) {
  switch (value.kind) {
    case EncodedValue::Kind::kNumber:
      return AppendNumber(value.number, 0, key);
    case EncodedValue::Kind::kString:
      return AppendString(value.bytes, key);
    case EncodedValue::Kind::kBoolean:
      key += {static_cast<char>(ValueType::kBoolean), static_cast<char>(value.number)};
      return;
    default:
      key += static_cast<char>(value.kind == EncodedValue::Kind::kList ? ValueType::kList
                                                                       : ValueType::kObject);
  }
}

std::string_view GetSortKey(std::string_view key) {
  constexpr size_t kNumberBytes = 1 + sizeof(uint64_t) + sizeof(uint16_t);
  constexpr size_t kDateBytes = 1 + sizeof(uint64_t) + sizeof(uint32_t);
  if (GetType(key) == ValueType::kNumber) return key.substr(0, kNumberBytes);
  return GetType(key) == ValueType::kDate ? key.substr(0, kDateBytes) : key;
}

std::optional<std::string_view> GetText(std::string_view key) {
  if (GetType(key) == ValueType::kString) return key.substr(1);
  const std::string_view text = key.substr(GetSortKey(key).size());
  return text.empty() ? std::nullopt : std::optional(text);
}

std::string GetSuccessor(std::string_view sort_key) {
  // The text that follows any other sort key is ASCII.
  return std::string(sort_key) + (GetType(sort_key) == ValueType::kString ? '\0' : '\xFF');
}

EncodedValue DecodeKey(std::string_view key) {
  if (const auto text = GetText(key)) return {.kind = EncodedValue::Kind::kString, .bytes = *text};
  if (GetType(key) == ValueType::kBoolean)
    return {EncodedValue::Kind::kBoolean, static_cast<double>(key[1])};
  const uint64_t bits = std::byteswap(LoadUnaligned<uint64_t>(&key[1]));
  return {EncodedValue::Kind::kNumber,
          std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits)};
}

}  // namespace nearwell
