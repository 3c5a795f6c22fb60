// Converts between values and the text of arguments and results.
#pragma once

#include <absl/strings/ascii.h>

#include <string>
#include <vector>

#include "base/rpc/json_writer.h"
#include "base/status.h"
#include "nearwell/v1/nearwell.pb.h"

namespace nearwell::cli {

// Returns text such as "1 item" or "2 items".
std::string FormatCount(uint64_t count, std::string_view noun);

inline std::string GetName(v1::Metric metric) {
  return absl::AsciiStrToLower(v1::Metric_Name(metric));
}
inline std::string GetName(v1::Index index) { return absl::AsciiStrToLower(v1::Index_Name(index)); }

// Returns the lowercase names of the enum's values, separated by commas.
std::string ListNames(const google::protobuf::EnumDescriptor& type);

template <typename Enum>
StatusOr<Enum> ParseName(std::string_view flag, const std::string& name) {
  const google::protobuf::EnumDescriptor& type = *google::protobuf::GetEnumDescriptor<Enum>();
  if (const auto* value = type.FindValueByName(absl::AsciiStrToUpper(name))) {
    return static_cast<Enum>(value->number());
  }
  return InvalidArgument("{} is {}; expected one of {}", flag, Quote(name), ListNames(type));
}

// These format the cells of an Item or a Hit.
template <typename Message>
std::string FormatObject(const Message& message) {
  if (message.has_bits()) return message.bits();
  if (message.has_sparse()) return ToJson(message.sparse());
  if (message.has_text() || message.vector().empty()) return message.text();
  // Without the brackets, a spreadsheet could take it for a number or a formula.
  return fmt::format("[{}]", fmt::join(message.vector(), ","));
}

template <typename Message>
std::string FormatAttributes(const Message& message) {
  return message.attributes().fields().empty() ? "" : ToJson(message.attributes());
}

}  // namespace nearwell::cli
