#include "client/cli/collection_schema.h"

#include <google/protobuf/util/json_util.h>

#include <cstring>
#include <set>
#include <tuple>

namespace nearwell::cli {
namespace {

constexpr const char* kColumnsOption = "columns";
// The options fps_num_bits and fps_type hold the header fields of an FPS file.
constexpr const char* kFpsOptionPrefix = "fps_";

}  // namespace

StatusOr<ObjectSchema> GetSchema(const google::protobuf::Map<std::string, std::string>& options) {
  ObjectSchema schema;
  for (const auto& [name, value] : options) {
    if (name.starts_with(kFpsOptionPrefix))
      schema.fps_header[name.substr(std::strlen(kFpsOptionPrefix))] = value;
  }
  const auto option = options.find(kColumnsOption);
  if (option == options.end()) return schema;
  google::protobuf::ListValue names;
  bool is_valid = google::protobuf::util::JsonStringToMessage(option->second, &names).ok();
  for (std::set<std::string> used_names; const google::protobuf::Value& name : names.values()) {
    is_valid = is_valid && name.has_string_value() && used_names.insert(name.string_value()).second;
    schema.coordinates.push_back(name.string_value());
  }
  if (is_valid) return schema;
  return InvalidArgument(R"(option columns is {}; expected distinct names, as in ["x","y"])",
                         Quote(option->second));
}

void AddSchema(const ObjectSchema& schema,
               google::protobuf::Map<std::string, std::string>& options) {
  for (const auto& [key, value] : schema.fps_header)
    options.insert({kFpsOptionPrefix + key, value});
  if (schema.coordinates.empty()) return;
  google::protobuf::ListValue names;
  for (const std::string& name : schema.coordinates) names.add_values()->set_string_value(name);
  std::string json;
  // Printing fails only for values that are not strings.
  std::ignore = google::protobuf::util::MessageToJsonString(names, &json);
  options.insert({kColumnsOption, json});
}

}  // namespace nearwell::cli
