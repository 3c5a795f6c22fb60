#include "base/rpc/json_writer.h"

#include <absl/strings/escaping.h>
#include <fmt/compile.h>
#include <google/protobuf/reflection.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>

namespace nearwell {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using google::protobuf::Struct;
using google::protobuf::Value;

// The element index that denotes a field that is not repeated.
constexpr int kSingular = -1;

void AppendString(std::string_view text, std::string& out) {
  out += '"';
  const auto needs_escape = [](unsigned char c) { return c < 0x20 || c == '"' || c == '\\'; };
  while (true) {
    const auto special = std::ranges::find_if(text, needs_escape);
    out.append(text.data(), special - text.begin());
    if (special == text.end()) break;
    if (*special < 0x20) {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", static_cast<int>(*special));
    } else {
      (out += '\\') += *special;
    }
    text = {special + 1, text.end()};
  }
  out += '"';
}

// Appends the shortest representation of `number` that round-trips. JSON has no non-finite
// numbers, so those are strings.
template <typename Number>
void AppendNumber(Number number, std::string& out) {
  if (!std::isfinite(number)) {
    if (std::isnan(number)) return AppendString("NaN", out);
    return AppendString(number > 0 ? "Infinity" : "-Infinity", out);
  }
  std::array<char, 32> text;
  char* end = nullptr;
  if (const auto wide = static_cast<double>(number); std::abs(wide) > 0x1p53) {
    // Without an exponent, such a number would be imported as a string.
    end = std::to_chars(text.begin(), text.end(), wide, std::chars_format::scientific).ptr;
  } else if (const auto integer = static_cast<int64_t>(number);
             integer != 0 && static_cast<Number>(integer) == number) {
    // Every digit is written, because an import refuses an integer that float32 would round.
    end = std::to_chars(text.begin(), text.end(), integer).ptr;
  } else {
    // This is faster than std::to_chars(), and is most of the time that a vector takes.
    end = fmt::format_to(text.data(), FMT_COMPILE("{}"), number);
  }
  out.append(text.data(), end - text.data());
}

template <typename Range, typename Append>
void AppendDelimited(char open, const Range& range, char close, std::string& out, Append append) {
  out += open;
  const size_t start = out.size();
  for (const auto& element : range) {
    if (out.size() > start) out += ',';
    append(element);
  }
  out += close;
}

void AppendStruct(const Struct& object, std::string& out);

void AppendValue(const Value& value, std::string& out) {
  switch (value.kind_case()) {
    case Value::kNumberValue:
      return AppendNumber(value.number_value(), out);
    case Value::kStringValue:
      return AppendString(value.string_value(), out);
    case Value::kStructValue:
      return AppendStruct(value.struct_value(), out);
    case Value::kListValue:
      return AppendDelimited('[', value.list_value().values(), ']', out,
                             [&](const Value& element) { AppendValue(element, out); });
    case Value::kBoolValue:
      out += value.bool_value() ? "true" : "false";
      return;
    default:
      out += "null";
  }
}

void AppendStruct(const Struct& object, std::string& out) {
  std::map<std::string_view, const Value*> sorted;
  for (const auto& [name, value] : object.fields()) sorted[name] = &value;
  AppendDelimited('{', sorted, '}', out, [&](const auto& field) {
    AppendString(field.first, out);
    out += ':';
    AppendValue(*field.second, out);
  });
}

void AppendEnum(const google::protobuf::EnumDescriptor& type, int number, std::string& out) {
  if (&type == google::protobuf::NullValue_descriptor()) {
    out += "null";
  } else if (const auto* const value = type.FindValueByNumber(number)) {
    AppendString(value->name(), out);
  } else {
    AppendNumber(number, out);
  }
}

// Appends element `index` of `field`, or its only value if `index` is kSingular.
void AppendField(const Message& message, const Reflection& reflection, const FieldDescriptor* field,
                 int index, std::string& out) {
  const auto get_value = [&](auto get_singular, auto get_repeated) {
    return index == kSingular ? (reflection.*get_singular)(message, field)
                              : (reflection.*get_repeated)(message, field, index);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return AppendJson(index == kSingular ? reflection.GetMessage(message, field)
                                           : reflection.GetRepeatedMessage(message, field, index),
                        out);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return AppendNumber(get_value(&Reflection::GetDouble, &Reflection::GetRepeatedDouble), out);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return AppendNumber(get_value(&Reflection::GetFloat, &Reflection::GetRepeatedFloat), out);
    case FieldDescriptor::CPPTYPE_INT32:
      return AppendNumber(get_value(&Reflection::GetInt32, &Reflection::GetRepeatedInt32), out);
    case FieldDescriptor::CPPTYPE_UINT32:
      return AppendNumber(get_value(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32), out);
    case FieldDescriptor::CPPTYPE_INT64:
      return AppendString(
          std::to_string(get_value(&Reflection::GetInt64, &Reflection::GetRepeatedInt64)), out);
    case FieldDescriptor::CPPTYPE_UINT64:
      return AppendString(
          std::to_string(get_value(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64)), out);
    case FieldDescriptor::CPPTYPE_ENUM:
      return AppendEnum(*field->enum_type(),
                        get_value(&Reflection::GetEnumValue, &Reflection::GetRepeatedEnumValue),
                        out);
    case FieldDescriptor::CPPTYPE_BOOL:
      out += get_value(&Reflection::GetBool, &Reflection::GetRepeatedBool) ? "true" : "false";
      return;
    case FieldDescriptor::CPPTYPE_STRING: {
      std::string scratch;
      const std::string& text =
          index == kSingular
              ? reflection.GetStringReference(message, field, &scratch)
              : reflection.GetRepeatedStringReference(message, field, index, &scratch);
      if (field->type() == FieldDescriptor::TYPE_BYTES) {
        return AppendString(absl::Base64Escape(text), out);
      }
      return AppendString(text, out);
    }
  }
}

// Sorts the entries, because the iteration order of a Protobuf map differs between runs.
void AppendMap(const Message& message, const Reflection& reflection, const FieldDescriptor* field,
               std::string& out) {
  const google::protobuf::Descriptor& entry_type = *field->message_type();
  std::vector<std::string> entries;
  for (const int i : std::views::iota(0, reflection.FieldSize(message, field))) {
    const Message& entry = reflection.GetRepeatedMessage(message, field, i);
    std::string& text = entries.emplace_back();
    AppendField(entry, *entry.GetReflection(), entry_type.map_key(), kSingular, text);
    // JSON requires quotes around 32-bit integer and boolean keys too.
    if (!text.starts_with('"')) text = fmt::format("\"{}\"", text);
    text += ':';
    AppendField(entry, *entry.GetReflection(), entry_type.map_value(), kSingular, text);
  }
  std::ranges::sort(entries);
  fmt::format_to(std::back_inserter(out), "{{{}}}", fmt::join(entries, ","));
}

void AppendRepeated(const Message& message, const Reflection& reflection,
                    const FieldDescriptor* field, std::string& out) {
  if (field->is_map()) return AppendMap(message, reflection, field, out);
  const int size = reflection.FieldSize(message, field);
  // Vectors are most of an export, and RepeatedFieldRef checks the field's type only once.
  if (size > 0 && field->cpp_type() == FieldDescriptor::CPPTYPE_FLOAT) {
    const auto values = reflection.GetRepeatedFieldRef<float>(message, field);
    return AppendDelimited('[', std::views::iota(0, size), ']', out,
                           [&](int i) { AppendNumber(values.Get(i), out); });
  }
  AppendDelimited('[', std::views::iota(0, size), ']', out,
                  [&](int i) { AppendField(message, reflection, field, i, out); });
}

// Most collections have no named fields, and should not pay for them in every line.
bool IsOmittedIfEmpty(const FieldDescriptor& field) {
  return field.is_repeated() &&
         (field.name() == "fields" || field.name() == "clauses" ||
          field.name().ends_with("texts") || field.containing_type()->name() == "Object");
}

// Delegates a type with a special JSON mapping, such as Duration, to Protobuf. A value that has no
// JSON form, such as an out-of-range Timestamp, is printed as null.
void AppendWellKnownType(const Message& message, std::string& out) {
  std::string json;
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  out += google::protobuf::util::MessageToJsonString(message, &json, options).ok() ? json : "null";
}

}  // namespace

void AppendJson(const Message& message, std::string& out) {
  // These lookups are cached because each costs as much as printing a field.
  static const Reflection* const kStructReflection = Struct::GetReflection();
  static const Reflection* const kValueReflection = Value::GetReflection();
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const Reflection& reflection = *message.GetReflection();
  if (&reflection == kStructReflection)
    return AppendStruct(static_cast<const Struct&>(message), out);
  if (&reflection == kValueReflection) return AppendValue(static_cast<const Value&>(message), out);
  if (type.well_known_type() != google::protobuf::Descriptor::WELLKNOWNTYPE_UNSPECIFIED) {
    return AppendWellKnownType(message, out);
  }
  out += '{';
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor* const field = type.field(i);
    if (field->has_presence()
            ? !reflection.HasField(message, field)
            : IsOmittedIfEmpty(*field) && reflection.FieldSize(message, field) == 0)
      continue;
    if (out.back() != '{') out += ',';
    (out += '"').append(field->name()).append("\":");
    if (field->is_repeated()) {
      AppendRepeated(message, reflection, field, out);
    } else {
      AppendField(message, reflection, field, kSingular, out);
    }
  }
  out += '}';
}

}  // namespace nearwell
