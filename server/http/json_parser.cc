#include "server/http/json_parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <bitset>
#include <cmath>
#include <protozero/pbf_writer.hpp>
#include <ranges>

#include "base/limits.h"
#include "base/rpc/json_attributes.h"

namespace nearwell {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using protozero::pbf_writer;

static_assert(kJsonPaddingBytes >= simdjson::SIMDJSON_PADDING);

Status MakeTypeError(json::value& value, std::string_view expected) {
  const std::string_view token = GetToken(value);
  return InvalidArgument("expected {}, but found {}", expected,
                         token == "{"   ? "an object"
                         : token == "[" ? "a list"
                                        : TruncateUtf8(token, 60));
}

Status CheckType(json::value& value, json::json_type type, std::string_view expected) {
  return value.type() == type ? OkStatus() : MakeTypeError(value, expected);
}

// Returns the names of the `count` descriptors that `get_descriptor` returns, as a list.
template <typename GetDescriptor>
std::string ListNames(int count, GetDescriptor get_descriptor) {
  return fmt::to_string(fmt::join(std::views::iota(0, count) | std::views::transform([&](int i) {
                                    return get_descriptor(i)->name();
                                  }),
                                  ", "));
}

// Returns whether `value` is a number or a string that holds one, such as "Infinity".
bool ReadNumber(json::value& value, double& number) {
  if (ParseDouble(value).get(number) == simdjson::SUCCESS) [[likely]]
    return true;
  std::string_view text;
  return value.get_string().get(text) == simdjson::SUCCESS &&
         absl::SimpleAtod({text.data(), text.size()}, &number);
}

// Appends the length-delimited field `number`, whose content `encode` appends. The length is not
// known in advance, so it is a varint that is padded to five bytes.
template <typename Encode>
Status EncodeDelimited(int number, std::string& out, Encode encode) {
  constexpr size_t kLengthBytes = 5;
  protozero::add_varint_to_buffer(
      &out, number << 3 | static_cast<int>(protozero::pbf_wire_type::length_delimited));
  const size_t start = out.append(kLengthBytes, '\0').size();
  RETURN_IF_ERROR(encode());
  const size_t length = out.size() - start;
  for (size_t i = 0; i < kLengthBytes; ++i)
    out[start - kLengthBytes + i] =
        static_cast<char>((length >> 7 * i & 0x7F) | (i + 1 < kLengthBytes ? 0x80 : 0));
  if (out.size() <= 2 * limits::kRequestBytes) return OkStatus();
  return TooLargeError("the request has too many fields; split it into smaller requests");
}

Status EncodeMessage(json::value value, const Descriptor& type, std::string& out);

Status EncodeEnum(json::value& value, const FieldDescriptor& field, std::string& out) {
  const google::protobuf::EnumDescriptor& type = *field.enum_type();
  const google::protobuf::EnumValueDescriptor* match = nullptr;
  json::value token = value;
  if (int64_t number = 0; value.get_int64().get(number) == simdjson::SUCCESS) {
    if (std::in_range<int>(number)) match = type.FindValueByNumber(static_cast<int>(number));
  } else if (std::string_view name; value.get_string().get(name) == simdjson::SUCCESS) {
    match = type.FindValueByName(absl::AsciiStrToUpper({name.data(), name.size()}));
  }
  if (match == nullptr)
    return MakeTypeError(
        token, "one of " + ListNames(type.value_count(), [&](int i) { return type.value(i); }));
  pbf_writer(out).add_enum(field.number(), match->number());
  return OkStatus();
}

// Returns whether `value` is a number of the type of `field`, and appends it if so, without a tag.
bool AppendNumber(json::value& value, FieldDescriptor::Type type, std::string& out) {
  double number = 0;
  if (!ReadNumber(value, number)) return false;
  const auto append_fixed = [&](auto fixed) {
    out.append(reinterpret_cast<const char*>(&fixed), sizeof(fixed));
  };
  if (type == FieldDescriptor::TYPE_FLOAT) {
    append_fixed(static_cast<float>(number));
  } else if (type == FieldDescriptor::TYPE_DOUBLE) {
    append_fixed(number);
  } else if (number >= 0 && number <= UINT32_MAX && number == std::trunc(number)) {
    protozero::add_varint_to_buffer(&out, static_cast<uint32_t>(number));
  } else {
    return false;
  }
  return true;
}

Status MakeNumberError(json::value& value, FieldDescriptor::Type type) {
  return MakeTypeError(
      value, type == FieldDescriptor::TYPE_UINT32 ? "an integer from 0 to 4294967295" : "a number");
}

Status EncodeNumber(json::value& value, const FieldDescriptor& field,
                    protozero::pbf_wire_type wire_type, std::string& out) {
  protozero::add_varint_to_buffer(&out, field.number() << 3 | static_cast<int>(wire_type));
  return AppendNumber(value, field.type(), out) ? OkStatus() : MakeNumberError(value, field.type());
}

// Appends one value of `field`, with its tag.
Status EncodeElement(json::value value, const FieldDescriptor& field, std::string& out) {
  switch (field.type()) {
    case FieldDescriptor::TYPE_MESSAGE:
      return EncodeDelimited(field.number(), out,
                             [&] { return EncodeMessage(value, *field.message_type(), out); });
    case FieldDescriptor::TYPE_ENUM:
      return EncodeEnum(value, field, out);
    case FieldDescriptor::TYPE_FLOAT:
      return EncodeNumber(value, field, protozero::pbf_wire_type::fixed32, out);
    case FieldDescriptor::TYPE_DOUBLE:
      return EncodeNumber(value, field, protozero::pbf_wire_type::fixed64, out);
    case FieldDescriptor::TYPE_UINT32:
      return EncodeNumber(value, field, protozero::pbf_wire_type::varint, out);
    case FieldDescriptor::TYPE_BOOL:
      RETURN_IF_ERROR(CheckType(value, json::json_type::boolean, "true or false"));
      pbf_writer(out).add_bool(field.number(), value.get_bool());
      return OkStatus();
    case FieldDescriptor::TYPE_STRING: {
      RETURN_IF_ERROR(CheckType(value, json::json_type::string, "a string"));
      const std::string_view text = value.get_string();
      pbf_writer(out).add_string(field.number(), text.data(), text.size());
      return OkStatus();
    }
    case FieldDescriptor::TYPE_BYTES: {
      RETURN_IF_ERROR(CheckType(value, json::json_type::string, "a string in base64"));
      const std::string_view text = value.get_string();
      std::string bytes;
      if (!absl::Base64Unescape({text.data(), text.size()}, &bytes) &&
          !absl::WebSafeBase64Unescape({text.data(), text.size()}, &bytes))
        return InvalidArgument("the string is not valid base64");
      pbf_writer(out).add_bytes(field.number(), bytes);
      return OkStatus();
    }
    default:
      return Error(StatusCode::kInternal, "the type {} has no JSON conversion", field.type_name());
  }
}

Status EncodeMap(json::value value, const FieldDescriptor& field, std::string& out) {
  RETURN_IF_ERROR(WithField(field.name(), CheckType(value, json::json_type::object, "an object")));
  const Descriptor& entry_type = *field.message_type();
  FieldNames keys;
  for (json::field entry : value.get_object()) {
    const std::string_view key = keys.emplace_back(entry.unescaped_key());
    const Status status = EncodeDelimited(field.number(), out, [&] {
      pbf_writer(out).add_string(entry_type.map_key()->number(), key.data(), key.size());
      return EncodeElement(entry.value(), *entry_type.map_value(), out);
    });
    if (!status.ok()) return WithField(fmt::format("{}[{}]", field.name(), Quote(key)), status);
  }
  return WithField(field.name(), CheckDistinct(keys));
}

Status EncodeList(json::value value, const FieldDescriptor& field, std::string& out) {
  RETURN_IF_ERROR(WithField(field.name(), CheckType(value, json::json_type::array, "a list")));
  size_t index = 0;
  const auto encode_numbers = [&] {
    const FieldDescriptor::Type type = field.type();
    for (json::value element : value.get_array()) {
      if (!AppendNumber(element, type, out)) return MakeNumberError(element, type);
      ++index;
    }
    return OkStatus();
  };
  const auto encode_elements = [&] {
    for (json::value element : value.get_array()) {
      RETURN_IF_ERROR(EncodeElement(element, field, out));
      ++index;
    }
    return OkStatus();
  };
  const Status status =
      field.is_packed() ? EncodeDelimited(field.number(), out, encode_numbers) : encode_elements();
  return status.ok() ? status : WithField(fmt::format("{}[{}]", field.name(), index), status);
}

const FieldDescriptor* FindField(const Descriptor& type, std::string_view name) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->name() == name || type.field(i)->json_name() == name) return type.field(i);
  }
  return nullptr;
}

Status EncodeMembers(json::object object, const Descriptor& type, std::string& out) {
  std::bitset<64> seen_fields;
  for (json::field member : object) {
    const std::string_view name = member.unescaped_key();
    const FieldDescriptor* const field = FindField(type, name);
    if (field == nullptr) {
      return InvalidArgument("{} has no field {}; its fields are {}", type.name(), Quote(name),
                             ListNames(type.field_count(), [&](int i) { return type.field(i); }));
    }
    if (seen_fields.test(field->index())) return InvalidArgument("{} is given twice", Quote(name));
    seen_fields.set(field->index());
    json::value value = member.value();
    if (GetToken(value) == "null") continue;
    RETURN_IF_ERROR(field->is_map() ? EncodeMap(value, *field, out)
                    : field->is_repeated()
                        ? EncodeList(value, *field, out)
                        : WithField(field->name(), EncodeElement(value, *field, out)));
  }
  return OkStatus();
}

Status EncodeMessage(json::value value, const Descriptor& type, std::string& out) {
  RETURN_IF_ERROR(CheckType(value, json::json_type::object, "an object"));
  if (type.well_known_type() != Descriptor::WELLKNOWNTYPE_STRUCT)
    return EncodeMembers(value.get_object(), type, out);
  // The size limit of attributes applies to their own buffer.
  std::string attributes;
  FieldNames names;
  RETURN_IF_ERROR(EncodeFields(value.get_object(), 1, attributes, names));
  out += attributes;
  return OkStatus();
}

}  // namespace

StatusOr<std::string> ConvertJsonToWire(std::string_view text, const Descriptor& type) {
  if (!Trim(text).starts_with('{'))
    return InvalidArgument("expected a JSON object, but found {}", Quote(text));
  json::parser parser;
  json::document document;
  if (const simdjson::error_code error =
          parser.iterate(text.data(), text.size(), text.size() + kJsonPaddingBytes).get(document))
    return InvalidArgument("the request is not valid JSON: {}", simdjson::error_message(error));

  const auto make_syntax_error = [&](std::string_view cause) {
    const char* location = nullptr;
    if (document.current_location().get(location) != simdjson::SUCCESS)
      location = text.data() + text.size();
    return InvalidArgument("the request is not valid JSON near byte {}: {}", location - text.data(),
                           cause);
  };
  std::string wire;
  try {
    if (const Status status = EncodeMembers(document.get_object(), type, wire); !status.ok()) {
      const std::string field = GetErrorDetails(status).field;
      return field.empty() ? status : AddContext(field, status);
    }
  } catch (const simdjson::simdjson_error& error) {
    return make_syntax_error(error.what());
  }
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
    return make_syntax_error("expected nothing after the object");
  return wire;
}

}  // namespace nearwell
