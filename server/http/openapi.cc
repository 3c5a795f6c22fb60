#include "server/http/openapi.h"

#include <absl/strings/str_replace.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/struct.pb.h>

#include <map>

#include "base/rpc/json_writer.h"
#include "base/text.h"
#include "server/http/transport.h"

namespace nearwell {
namespace {

namespace protobuf = google::protobuf;

// Maps the names of a JSON object's members to their JSON.
using JsonMembers = std::map<std::string, std::string>;

std::string FormatString(std::string_view text) {
  protobuf::Value value;
  value.set_string_value(text.data(), text.size());
  return ToJson(value);
}

std::string FormatObject(const JsonMembers& members) {
  std::vector<std::string> texts;
  for (const auto& [name, value] : members) texts.push_back(FormatString(name) + ':' + value);
  return fmt::format("{{{}}}", fmt::join(texts, ","));
}

template <typename AnyDescriptor>
std::string GetComment(const AnyDescriptor& descriptor) {
  protobuf::SourceLocation location;
  descriptor.GetSourceLocation(&location);
  return std::string(Trim(absl::StrReplaceAll(location.leading_comments, {{"\n ", "\n"}})));
}

JsonMembers AddDescription(JsonMembers members, const std::string& description) {
  if (!description.empty()) members["description"] = FormatString(description);
  return members;
}

// Collects the schemas of the messages and enums that an API refers to.
class SchemaCollector {
 public:
  // Returns a reference to the schema of `type`. The first use of a type decides whether it is
  // closed.
  JsonMembers AddMessage(const protobuf::Descriptor& type, bool is_request) {
    switch (type.well_known_type()) {
      case protobuf::Descriptor::WELLKNOWNTYPE_VALUE:
        return {};
      case protobuf::Descriptor::WELLKNOWNTYPE_STRUCT:
        return {{"type", R"("object")"}};
      case protobuf::Descriptor::WELLKNOWNTYPE_ANY:
        return {{"type", R"("object")"}, {"required", R"(["@type"])"}};
      default:
        break;
    }
    const std::string name = type.containing_type() != nullptr
                                 ? type.containing_type()->name() + type.name()
                                 : type.name();
    if (!schemas_.emplace(name, "").second) return MakeReference(name);
    JsonMembers properties;
    for (int i = 0; i < type.field_count(); ++i) {
      const protobuf::FieldDescriptor& field = *type.field(i);
      properties[field.name()] =
          FormatObject(AddDescription(AddField(field, is_request), GetComment(field)));
    }
    JsonMembers schema = {{"type", R"("object")"}, {"properties", FormatObject(properties)}};
    // The server refuses an unknown field, but a later version may add one to a reply.
    if (is_request) schema["additionalProperties"] = "false";
    schemas_[name] = FormatObject(AddDescription(schema, GetComment(type)));
    return MakeReference(name);
  }

  const JsonMembers& schemas() const { return schemas_; }

 private:
  static JsonMembers MakeReference(const std::string& name) {
    return {{"$ref", FormatString("#/components/schemas/" + name)}};
  }

  JsonMembers AddEnum(const protobuf::EnumDescriptor& type) {
    std::vector<std::string> names;
    std::string description = GetComment(type) + '\n';
    for (int i = 0; i < type.value_count(); ++i) {
      names.push_back(FormatString(type.value(i)->name()));
      if (const std::string comment = GetComment(*type.value(i)); !comment.empty())
        description += fmt::format("\n- `{}`: {}", type.value(i)->name(), comment);
    }
    schemas_[type.name()] = FormatObject(AddDescription(
        {{"type", R"("string")"}, {"enum", fmt::format("[{}]", fmt::join(names, ","))}},
        description));
    return MakeReference(type.name());
  }

  JsonMembers AddField(const protobuf::FieldDescriptor& field, bool is_request) {
    if (field.is_map()) {
      return {{"type", R"("object")"},
              {"additionalProperties",
               FormatObject(AddElement(*field.message_type()->map_value(), is_request))}};
    }
    JsonMembers element = AddElement(field, is_request);
    if (!field.is_repeated()) return element;
    return {{"type", R"("array")"}, {"items", FormatObject(element)}};
  }

  JsonMembers AddElement(const protobuf::FieldDescriptor& field, bool is_request) {
    using Field = protobuf::FieldDescriptor;
    switch (field.cpp_type()) {
      case Field::CPPTYPE_MESSAGE:
        return AddMessage(*field.message_type(), is_request);
      case Field::CPPTYPE_ENUM:
        return AddEnum(*field.enum_type());
      case Field::CPPTYPE_BOOL:
        return {{"type", R"("boolean")"}};
      case Field::CPPTYPE_INT32:
        return {{"type", R"("integer")"}, {"format", R"("int32")"}};
      case Field::CPPTYPE_UINT32:
        return {{"type", R"("integer")"},
                {"format", R"("int64")"},
                {"minimum", "0"},
                {"maximum", std::to_string(UINT32_MAX)}};
      case Field::CPPTYPE_INT64:
      case Field::CPPTYPE_UINT64:
        return {{"type", R"("string")"}, {"pattern", R"("^-?[0-9]+$")"}};
      case Field::CPPTYPE_FLOAT:
        return {{"type", R"("number")"}, {"format", R"("float")"}};
      case Field::CPPTYPE_DOUBLE:
        // JSON has no infinite numbers, and this is the only field that can be one.
        if (field.name() == "certain_radius")
          return {
              {"anyOf",
               R"([{"type":"number","format":"double"},{"type":"string","enum":["Infinity","-Infinity"]}])"}};
        return {{"type", R"("number")"}, {"format", R"("double")"}};
      case Field::CPPTYPE_STRING:
        break;
    }
    if (field.type() == Field::TYPE_BYTES)
      return {{"type", R"("string")"}, {"contentEncoding", R"("base64")"}};
    return {{"type", R"("string")"}};
  }

  JsonMembers schemas_;
};

std::string FormatContent(std::initializer_list<std::string_view> media_types,
                          const std::string& schema) {
  JsonMembers content;
  for (const std::string_view type : media_types)
    content[std::string(type)] = FormatObject({{"schema", schema}});
  return FormatObject(content);
}

std::string FormatResponse(const std::string& description, std::string_view media_type,
                           const std::string& schema) {
  return FormatObject(
      AddDescription({{"content", FormatContent({media_type}, schema)}}, description));
}

std::string FormatOperation(const protobuf::MethodDescriptor& method, const std::string& status,
                            SchemaCollector& collector) {
  const std::string request = FormatObject(collector.AddMessage(*method.input_type(), true));
  const std::string reply = FormatObject(collector.AddMessage(*method.output_type(), false));
  JsonMembers body = {{"content", FormatContent({kJsonType}, request)}};
  if (method.client_streaming()) {
    body = AddDescription({{"content", FormatContent({kJsonType, kJsonLinesType}, request)}},
                          "Any number of these objects, one after another.");
  }
  const std::string success =
      method.server_streaming()
          ? FormatResponse(
                "One of these on each line. If the call fails after the first, the last line is an "
                "`error`.",
                kJsonLinesType,
                FormatObject(
                    {{"anyOf",
                      fmt::format(
                          R"([{},{{"type":"object","required":["error"],"properties":{{"error":{}}}}}])",
                          reply, status)}}))
          : FormatResponse("The reply.", kJsonType, reply);
  return FormatObject(AddDescription(
      {{"operationId", FormatString(method.name())},
       {"requestBody", FormatObject(body)},
       {"responses", FormatObject({{"200", success},
                                   {"default", FormatResponse("The error.", kJsonType, status)}})}},
      GetComment(method)));
}

}  // namespace

std::string GenerateOpenApiDocument(std::string_view descriptor_set) {
  protobuf::FileDescriptorSet files;
  files.ParseFromArray(descriptor_set.data(), static_cast<int>(descriptor_set.size()));
  protobuf::DescriptorPool pool;
  for (const protobuf::FileDescriptorProto& file : files.file()) pool.BuildFile(file);
  const protobuf::ServiceDescriptor& service =
      *pool.FindFileByName(files.file().rbegin()->name())->service(0);

  SchemaCollector collector;
  for (int i = 0; i < service.method_count(); ++i)
    collector.AddMessage(*service.method(i)->input_type(), true);
  const std::string status =
      FormatObject(collector.AddMessage(*pool.FindMessageTypeByName("google.rpc.Status"), false));
  JsonMembers paths;
  for (int i = 0; i < service.method_count(); ++i) {
    paths["/v1/" + service.method(i)->name()] =
        FormatObject({{"post", FormatOperation(*service.method(i), status, collector)}});
  }
  return FormatObject(
      {{"openapi", R"("3.1.0")"},
       {"info", FormatObject(AddDescription({{"title", FormatString(service.name())},
                                             {"version", FormatString(NEARWELL_VERSION)}},
                                            GetComment(service)))},
       // A server without tokens needs none.
       {"security", R"([{"token":[]},{}])"},
       {"paths", FormatObject(paths)},
       {"components",
        FormatObject({{"schemas", FormatObject(collector.schemas())},
                      {"securitySchemes", R"({"token":{"type":"http","scheme":"bearer"}})"}})}});
}

}  // namespace nearwell
