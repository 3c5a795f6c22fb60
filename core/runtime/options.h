// Declares and validates the KEY=VALUE options of metrics and indexes.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace nearwell {

using Options = std::map<std::string, std::string, std::less<>>;

// Describes one option and the values that it accepts.
struct OptionSpec {
  enum class Type : uint8_t { kInteger, kNumber, kBoolean, kChoice, kText };

  std::string_view name;
  Type type = Type::kInteger;
  double min_value = 0;
  double max_value = 0;                         // For kText, this is the maximum byte length.
  std::span<const std::string_view> choices{};  // The first choice is the default.
  // The default is nullopt if it is derived from the data.
  std::optional<double> default_value{};
  bool changes_distances = false;

  // The getters below require `options` to have passed CheckOptions().
  std::optional<double> GetNumber(const Options& options) const;
  // Returns the value in `options`, or else default_value, which the option must have. A kBoolean
  // option yields 0 or 1.
  double GetValue(const Options& options) const;
  bool IsEnabled(const Options& options) const { return GetValue(options) != 0; }
  // Returns the value of a kChoice or kText option. The default of the latter is empty.
  std::string_view GetText(const Options& options) const;
  bool HasEqualValues(const Options& a, const Options& b) const;
};

// Returns INVALID_ARGUMENT if a name in `options` is not in `specs`, or if a value is invalid.
Status CheckOptions(const Options& options, std::span<const OptionSpec> specs);

}  // namespace nearwell
