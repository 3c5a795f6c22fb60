// Serializes API messages as JSON, with proto field names and with default values included.
#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace nearwell {

// Appends `message` to `out` in the proto3 JSON mapping, with map keys sorted. It supports every
// field type.
//
// This replaces MessageToJsonString(), which serializes and reparses each message. In Protobuf 3.21
// that is 11 to 20 times slower on search results, items and join pairs (85 us against 5 us for an
// item of 128 dimensions), and would be the bottleneck of the command's output and of HTTP replies.
void AppendJson(const google::protobuf::Message& message, std::string& out);

inline std::string ToJson(const google::protobuf::Message& message) {
  std::string json;
  AppendJson(message, json);
  return json;
}

}  // namespace nearwell
