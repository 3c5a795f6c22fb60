#include "client/cli/text.h"

namespace nearwell::cli {

std::string ListNames(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> names;
  for (int i = 0; i < type.value_count(); ++i) {
    const std::string& name = type.value(i)->name();
    if (!name.ends_with("UNSPECIFIED")) names.push_back(absl::AsciiStrToLower(name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string FormatCount(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace nearwell::cli
