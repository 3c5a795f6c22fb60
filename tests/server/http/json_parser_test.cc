#include "server/http/json_parser.h"

#include <google/protobuf/util/message_differencer.h>

#include <random>

#include "base/rpc/json_writer.h"
#include "tests/support/raw_call.h"
#include "tests/support/server_fixture.h"

namespace nearwell {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

Status ParseJsonRequest(const std::string& text, Message& message) {
  // A following request must not be mistaken for part of this one.
  const std::string padded = text + std::string(kJsonPaddingBytes, '}');
  ASSIGN_OR_RETURN(
      const std::string wire,
      ConvertJsonToWire(std::string_view(padded).substr(0, text.size()), *message.GetDescriptor()));
  return message.ParseFromString(wire) ? OkStatus() : absl::InternalError("invalid wire format");
}

// Gives random values to a random half of the fields of `message`.
void FillRandomly(Message& message, std::mt19937& random) {
  const auto& type = *message.GetDescriptor();
  const auto& reflection = *message.GetReflection();
  if (&type == google::protobuf::Struct::descriptor()) {
    return message.CopyFrom(
        ParseProto<google::protobuf::Struct>(R"({"a":[1.5,null,true,[],{}],"":{"b\n":"é"}})"));
  }
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* const field = type.field(i);
    if (!type.options().map_entry() && random() % 2 == 0) continue;
    const auto set = [&](auto set_singular, auto add_repeated, const auto& value) {
      (reflection.*(field->is_repeated() ? add_repeated : set_singular))(&message, field, value);
    };
    using google::protobuf::Reflection;
    for (int count = field->is_repeated() && !field->is_map() ? 3 : 1; count > 0; --count) {
      const double number =
          std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 120) - 60);
      switch (field->cpp_type()) {
        case FieldDescriptor::CPPTYPE_MESSAGE:
          FillRandomly(field->is_repeated() ? *reflection.AddMessage(&message, field)
                                            : *reflection.MutableMessage(&message, field),
                       random);
          break;
        case FieldDescriptor::CPPTYPE_FLOAT:
          set(&Reflection::SetFloat, &Reflection::AddFloat, static_cast<float>(number));
          break;
        case FieldDescriptor::CPPTYPE_DOUBLE:
          set(&Reflection::SetDouble, &Reflection::AddDouble,
              random() % 8 == 0 ? -std::numeric_limits<double>::infinity() : number);
          break;
        case FieldDescriptor::CPPTYPE_UINT32:
          set(&Reflection::SetUInt32, &Reflection::AddUInt32,
              static_cast<uint32_t>(random() >> random() % 33));
          break;
        case FieldDescriptor::CPPTYPE_BOOL:
          set(&Reflection::SetBool, &Reflection::AddBool, random() % 2 == 0);
          break;
        case FieldDescriptor::CPPTYPE_ENUM:
          set(&Reflection::SetEnumValue, &Reflection::AddEnumValue,
              static_cast<int>(random() % field->enum_type()->value_count()));
          break;
        case FieldDescriptor::CPPTYPE_STRING:
          set(&Reflection::SetString, &Reflection::AddString,
              std::string(random() % 200, '}') + (random() % 2 == 0 ? "\"\\\t😀<" : ""));
          break;
        default:
          FAIL() << field->full_name() << " has a type that ConvertJsonToWire() does not support";
      }
    }
  }
}

TEST(JsonParserTest, ReadsWhatProtobufAndTheWriterPrintForEveryRequest) {
  std::mt19937 random(1);
  for (int i = 0; i < GetServiceDescriptor().method_count(); ++i) {
    const Message& prototype = *google::protobuf::MessageFactory::generated_factory()->GetPrototype(
        GetServiceDescriptor().method(i)->input_type());
    for (int trial = 0; trial < 30; ++trial) {
      const std::unique_ptr<Message> expected(prototype.New());
      FillRandomly(*expected, random);
      google::protobuf::util::JsonPrintOptions options;
      options.add_whitespace = options.always_print_enums_as_ints = trial % 2 == 0;
      std::string camel_case;
      ASSERT_TRUE(
          google::protobuf::util::MessageToJsonString(*expected, &camel_case, options).ok());
      for (const std::string& text : {camel_case, ToJson(*expected)}) {
        const std::unique_ptr<Message> actual(prototype.New());
        ASSERT_EQ(ParseJsonRequest(text, *actual), OkStatus()) << text;
        ASSERT_TRUE(google::protobuf::util::MessageDifferencer::Equals(*actual, *expected)) << text;
      }
    }
  }
}

TEST(JsonParserTest, AcceptsOtherSpellings) {
  v1::SearchRequest request;
  ValueOrThrow(ParseJsonRequest(
      R"({"k":"5","quota":1e3,"text":null,"fusion":"rrf","vector":["1.5",2],"clauses":[{}]})",
      request));
  EXPECT_EQ(ToJson(request),
            ToJson(ParseProto<v1::SearchRequest>(
                R"({"k":5,"quota":1000,"fusion":"RRF","vector":[1.5,2],"clauses":[{}]})")));
}

TEST(JsonParserTest, KeepsEveryDigitOfAnIntegerAttribute) {
  v1::UpdateRequest request;
  ValueOrThrow(
      ParseJsonRequest(R"({"set":{"a":9007199254740993,"b":9007199254740992,"c":1e5}})", request));
  EXPECT_EQ(ToJson(request.set()), R"({"a":"9007199254740993","b":9007199254740992,"c":100000})");
}

TEST(JsonParserTest, ReadsNumbersOfAnyLength) {
  for (size_t length = 1; length < 40; ++length) {
    for (const char* const prefix : {"0.", "-0.", "0.000", "7."}) {
      const std::string number = prefix + std::string(length, '8');
      v1::UpsertRequest request;
      ValueOrThrow(ParseJsonRequest(
          fmt::format(R"({{"items":[{{"vector":[{0}],"attributes":{{"a":{0}}}}}]}})", number),
          request));
      EXPECT_EQ(request.items(0).vector(0), static_cast<float>(std::stod(number))) << number;
      EXPECT_EQ(request.items(0).attributes().fields().at("a").number_value(), std::stod(number));
    }
  }
}

TEST(JsonParserTest, NamesTheCauseOfAnError) {
  const std::string deep = std::string(2000, '[') + std::string(2000, ']');
  const std::string wide = fmt::format("[{}]", fmt::join(std::vector(500'000, 0), ","));
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {R"([{"collection":"c"}])", "expected a JSON object"},
           {R"({"colection":"c"})", R"(no field "colection"; its fields are collection, items)"},
           {R"({"items":[{},{"vector":[1,"x"]}]})",
            R"(items[1].vector[1]: expected a number, but found "x")"},
           {R"({"items":[{"vector":[NaN]}]})", "expected a number, but found NaN"},
           {R"({"items":[{"vector":[[1]]}]})", "expected a number, but found a list"},
           {R"({"items":[{"id":7}]})", "items[0].id: expected a string, but found 7"},
           {R"({"items":[null]})", "items[0]: expected an object, but found null"},
           {R"({"items":{}})", "items: expected a list, but found an object"},
           {R"({"items":[{"sparse":{"indices":[-1]}}]})", "indices[0]: expected an integer from 0"},
           {R"({"items":[{"sparse":{"indices":[4294967296]}}]})", "but found 4294967296"},
           {R"({"items":[{"sparse":{"indices":[0.5]}}]})", "but found 0.5"},
           {R"({"items":[{"fields":{"a":"x"}}]})", R"(items[0].fields["a"]: expected an object)"},
           {R"({"items":[{"fields":{"a":{},"a":{}}}]})", R"("a" is given twice)"},
           {R"({"items":[{"vector":[1],"vector":[2]}]})", R"("vector" is given twice)"},
           {R"({"items":[{"attributes":{"a":)" + deep + "}}]}", "nested too deeply"},
           {R"({"items":[{"attributes":{"a":)" + wide + "}}]}", "attributes are too large"},
           {R"({"keep_existing":"true"})", "expected true or false"},
           {R"({"collection":"c",})", "not valid JSON near byte 18"},
           {R"({"collection":"\ud800"})", "not valid JSON"},
           {"{\"collection\":\"\xff\"}", "UTF-8"},
           {R"({} {})", "expected nothing after the object"}}) {
    v1::UpsertRequest request;
    EXPECT_THAT(ParseJsonRequest(text, request), IsInvalid(message));
  }
  v1::CreateCollectionRequest request;
  EXPECT_THAT(ParseJsonRequest(R"({"metric":"euclid"})", request),
              IsInvalid(R"(SPARSE_DOT, but found "euclid")"));
}

TEST(JsonParserTest, RefusesEveryTruncatedRequest) {
  const std::string text =
      R"({"items":[{"id":"}","vector":[1,2],"attributes":{"a":{"b":[{}]}},"fields":{"f":{}}}],"options":{}})";
  for (size_t size = 0; size <= text.size(); ++size) {
    v1::UpsertRequest request;
    EXPECT_EQ(ParseJsonRequest(text.substr(0, size), request).code(),
              size == text.size() ? StatusCode::kOk : StatusCode::kInvalidArgument)
        << size;
  }
}

}  // namespace
}  // namespace nearwell
