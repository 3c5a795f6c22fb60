#include "core/runtime/options.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace nearwell {
namespace {

Status CheckValue(const OptionSpec& spec, const Options& options, std::string_view text) {
  if (spec.type == OptionSpec::Type::kBoolean) {
    if (bool enabled = false; absl::SimpleAtob(std::string(text), &enabled)) return OkStatus();
    return InvalidArgument("option {} is {}; expected true or false", spec.name, Quote(text));
  }
  if (spec.type == OptionSpec::Type::kChoice) {
    if (std::ranges::contains(spec.choices, text)) return OkStatus();
    return InvalidArgument("option {} is {}; expected one of {}", spec.name, Quote(text),
                           fmt::join(spec.choices, ", "));
  }
  if (spec.type == OptionSpec::Type::kText) {
    if (static_cast<double>(text.size()) <= spec.max_value) return OkStatus();
    return InvalidArgument("option {} has {} bytes; the limit is {}", spec.name, text.size(),
                           spec.max_value);
  }
  const bool is_integer = spec.type == OptionSpec::Type::kInteger;
  const std::optional<double> value = spec.GetNumber(options);
  if (value && *value >= spec.min_value && *value <= spec.max_value &&
      (!is_integer || *value == std::floor(*value))) {
    return OkStatus();
  }
  return InvalidArgument("option {} is {}; expected {} from {} to {}", spec.name, Quote(text),
                         is_integer ? "an integer" : "a number", spec.min_value, spec.max_value);
}

}  // namespace

std::optional<double> OptionSpec::GetNumber(const Options& options) const {
  const auto option = options.find(name);
  double value = 0;
  if (option == options.end() || !absl::SimpleAtod(option->second, &value)) return std::nullopt;
  return value;
}

double OptionSpec::GetValue(const Options& options) const {
  const auto option = options.find(name);
  bool enabled = false;
  if (type == Type::kBoolean && option != options.end() &&
      absl::SimpleAtob(option->second, &enabled)) {
    return enabled ? 1 : 0;
  }
  return GetNumber(options).value_or(default_value.value_or(0));
}

std::string_view OptionSpec::GetText(const Options& options) const {
  if (const auto option = options.find(name); option != options.end()) return option->second;
  return choices.empty() ? std::string_view() : choices.front();
}

bool OptionSpec::HasEqualValues(const Options& a, const Options& b) const {
  return type == Type::kChoice || type == Type::kText ? GetText(a) == GetText(b)
                                                      : GetValue(a) == GetValue(b);
}

Status CheckOptions(const Options& options, std::span<const OptionSpec> specs) {
  for (const auto& [name, value] : options) {
    const auto spec = std::ranges::find(specs, name, &OptionSpec::name);
    if (spec == specs.end()) {
      const auto names =
          specs | std::views::transform(&OptionSpec::name) | std::ranges::to<std::vector>();
      return InvalidArgument(
          "unknown option {}; this metric and index accept [{}] (index options require an explicit "
          "index)",
          Quote(name), fmt::join(names, ", "));
    }
    RETURN_IF_ERROR(CheckValue(*spec, options, value));
  }
  return OkStatus();
}

}  // namespace nearwell
