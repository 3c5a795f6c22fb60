#include "server/column_order.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

namespace nearwell {
namespace {

// Returns the column names in lower case, or an empty vector if `config` has none.
std::vector<std::string> GetColumnNames(const FieldConfig& config) {
  const Options& options = config.settings.options;
  const auto option = options.find(kColumnsOption.name);
  google::protobuf::ListValue list;
  std::vector<std::string> names;
  if (option != options.end() &&
      google::protobuf::util::JsonStringToMessage(option->second, &list).ok()) {
    for (const auto& name : list.values())
      names.push_back(absl::AsciiStrToLower(name.string_value()));
  }
  return names;
}

}  // namespace

Status CheckColumnOrder(const JoinedField& a, const JoinedField& b) {
  std::vector<std::string> a_names = GetColumnNames(a.config);
  std::vector<std::string> b_names = GetColumnNames(b.config);
  if (a_names == b_names) return OkStatus();
  std::ranges::sort(a_names);
  std::ranges::sort(b_names);
  if (a_names != b_names) return OkStatus();
  return InvalidArgument(
      "{} and {} cannot be joined: they have the same columns in different orders; reimport "
      "one with --column in the order of the other",
      Quote(a.collection), Quote(b.collection));
}

}  // namespace nearwell
