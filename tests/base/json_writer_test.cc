#include "base/rpc/json_writer.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include <memory>

namespace nearwell {
namespace {

namespace protobuf = google::protobuf;

// A FileDescriptorProto in text format. {0} is the type under test, and {1} is the map's key type.
constexpr std::string_view kSchema = R"(
    name: "fields.proto" syntax: "proto3"
    dependency: ["google/protobuf/duration.proto", "google/protobuf/struct.proto"]
    enum_type {{ name: "Color" value {{ name: "RED" number: 0 }} value {{ name: "GREEN" number: 1 }} }}
    message_type {{
      name: "Nested"
      field {{ name: "child_count" number: 1 type: TYPE_INT32 }}
      field {{ name: "children" number: 2 label: LABEL_REPEATED type_name: "Nested" }}
    }}
    message_type {{
      name: "Fields"
      field {{ name: "singular_field" number: 1 {0} }}
      field {{ name: "repeated_field" number: 2 label: LABEL_REPEATED {0} }}
      field {{ name: "map_field" number: 3 label: LABEL_REPEATED type_name: "MapFieldEntry" }}
      field {{ name: "oneof_field" number: 4 oneof_index: 0 {0} }}
      field {{ name: "other_field" number: 5 oneof_index: 0 type: TYPE_STRING }}
      field {{ name: "optional_field" number: 6 oneof_index: 1 proto3_optional: true {0} }}
      oneof_decl {{ name: "choice" }}
      oneof_decl {{ name: "_optional_field" }}
      nested_type {{
        name: "MapFieldEntry" options {{ map_entry: true }}
        field {{ name: "key" number: 1 {1} }}
        field {{ name: "value" number: 2 {0} }}
      }}
    }})";

// Formats `type`, a scalar type or the name of a message or enum, for a FieldDescriptorProto.
std::string FormatFieldType(std::string_view type) {
  const std::string scalar = "TYPE_" + absl::AsciiStrToUpper(std::string(type));
  return protobuf::FieldDescriptorProto::Type_descriptor()->FindValueByName(scalar) != nullptr
             ? "type: " + scalar
             : fmt::format("type_name: '{}'", type);
}

// Compares ToJson() with Protobuf on a message type that is defined at run time.
class JsonOracle {
 public:
  explicit JsonOracle(std::string_view value_type, std::string_view key_type = "string") {
    // The generated pool loads a file only when one of its types is first used.
    protobuf::Duration::descriptor();
    protobuf::Struct::descriptor();
    factory_.SetDelegateToGeneratedFactory(true);
    protobuf::FileDescriptorProto file;
    EXPECT_TRUE(protobuf::TextFormat::ParseFromString(
        fmt::format(kSchema, FormatFieldType(value_type), FormatFieldType(key_type)), &file));
    prototype_ = factory_.GetPrototype(pool_.BuildFile(file)->FindMessageTypeByName("Fields"));
  }

  // `text` is in Protobuf's text format.
  std::unique_ptr<protobuf::Message> ParseText(const std::string& text) const {
    std::unique_ptr<protobuf::Message> message(prototype_->New());
    EXPECT_TRUE(protobuf::TextFormat::ParseFromString(text, message.get())) << text;
    return message;
  }

  // Expects both printers to give the same JSON value, ignoring key order and number notation.
  void ExpectSameJson(const std::string& text) const {
    const std::unique_ptr<protobuf::Message> message = ParseText(text);
    protobuf::util::JsonPrintOptions options;
    options.always_print_primitive_fields = true;
    options.preserve_proto_field_names = true;
    std::string expected;
    ASSERT_TRUE(protobuf::util::MessageToJsonString(*message, &expected, options).ok());
    const std::string actual = ToJson(*message);
    EXPECT_TRUE(protobuf::util::MessageDifferencer::Equals(ParseJson(actual), ParseJson(expected)))
        << "actual:   " << actual << "\nexpected: " << expected;
  }

 private:
  static protobuf::Struct ParseJson(const std::string& json) {
    protobuf::Struct object;
    EXPECT_TRUE(protobuf::util::JsonStringToMessage(json, &object).ok()) << json;
    return object;
  }

  protobuf::DescriptorPool pool_{protobuf::DescriptorPool::generated_pool()};
  protobuf::DynamicMessageFactory factory_;
  const protobuf::Message* prototype_;
};

TEST(JsonTest, MatchesProtobufForEveryFieldType) {
  const std::vector<std::string> int32_values = {"0", "-2147483648", "2147483647"};
  const std::vector<std::string> uint32_values = {"0", "4294967295"};
  const std::vector<std::string> int64_values = {"0", "-9223372036854775808", "9007199254740993"};
  const std::vector<std::string> uint64_values = {"0", "18446744073709551615"};
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases = {
      {"double", {"0", "0.1", "-1.7976931348623157e308", "1e-300", "inf", "-inf", "nan"}},
      {"float", {"0", "0.1", "-1.5e-7", "16777216", "inf", "-inf", "nan"}},
      {"int32", int32_values},
      {"sint32", int32_values},
      {"sfixed32", int32_values},
      {"uint32", uint32_values},
      {"fixed32", uint32_values},
      {"int64", int64_values},
      {"sint64", int64_values},
      {"sfixed64", int64_values},
      {"uint64", uint64_values},
      {"fixed64", uint64_values},
      {"bool", {"false", "true"}},
      {"string", {"''", R"('a"\\\n\001<é😀')"}},
      {"bytes", {"''", R"('\000')", R"('\373\377\376a')"}},
      {"Color", {"RED", "GREEN", "7"}},
      {"Nested", {"{}", "{ child_count: 2 children {} children { children {} } }"}},
      {"google.protobuf.Duration", {"{ seconds: 1 nanos: 500000000 }"}},
      {"google.protobuf.Value", {"{ number_value: 1.5 }", "{ string_value: 'a' }"}},
      {"google.protobuf.Struct",
       {"{ fields { key: 'a' value { list_value { values { null_value: NULL_VALUE } "
        "values { bool_value: true } values { number_value: 2.5 } } } } }"}},
  };
  for (const auto& [type, values] : cases) {
    SCOPED_TRACE(type);
    const JsonOracle oracle(type);
    oracle.ExpectSameJson("other_field: 'a'");
    for (const std::string& value : values) {
      oracle.ExpectSameJson(
          fmt::format("singular_field: {0} optional_field: {0} repeated_field: [{0}, {1}] "
                      "map_field {{ key: 'a' value: {0} }} oneof_field: {0}",
                      value, values.back()));
    }
  }
}

TEST(JsonTest, QuotesMapKeysOfEveryType) {
  for (const auto& [type, key] : {std::pair("int32", "-1"),
                                  {"uint32", "1"},
                                  {"int64", "-1"},
                                  {"uint64", "1"},
                                  {"bool", "true"}}) {
    const JsonOracle oracle("string", type);
    const std::string text = fmt::format("map_field {{ key: {} value: 'a' }}", key);
    oracle.ExpectSameJson(text);
    EXPECT_THAT(ToJson(*oracle.ParseText(text)),
                testing::HasSubstr(fmt::format(R"({{"{}":"a"}})", key)));
  }
}

TEST(JsonTest, SortsMapKeysAndUsesAnExponentForLargeNumbers) {
  const JsonOracle oracle("double");
  EXPECT_EQ(ToJson(*oracle.ParseText(
                "map_field { key: 'b' value: 10000000000000002 } map_field { key: 'a' value: 2 }")),
            R"({"singular_field":0,"repeated_field":[],)"
            R"("map_field":{"a":2,"b":1.0000000000000002e+16}})");
}

}  // namespace
}  // namespace nearwell
