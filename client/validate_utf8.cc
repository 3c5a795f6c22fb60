#include "client/validate_utf8.h"

#include <absl/strings/escaping.h>
#include <simdjson.h>

namespace nearwell::client {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

Status ValidateStringField(const FieldDescriptor& field, const std::string& text) {
  if (simdjson::validate_utf8(text)) return OkStatus();
  return InvalidArgument("{} is not valid UTF-8: \"{}\"", field.name(),
                         absl::CHexEscape(text.substr(0, 100)));
}

}  // namespace

Status ValidateUtf8(const Message& request) {
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  std::string scratch;
  for (int field_index = 0; field_index < type.field_count(); ++field_index) {
    const FieldDescriptor* const field = type.field(field_index);
    const bool is_text = field->type() == FieldDescriptor::TYPE_STRING;
    if (!is_text && field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
    if (field->is_repeated()) {
      for (int i = 0, size = reflection.FieldSize(request, field); i < size; ++i) {
        RETURN_IF_ERROR(is_text ? ValidateStringField(*field, reflection.GetRepeatedStringReference(
                                                                  request, field, i, &scratch))
                                : ValidateUtf8(reflection.GetRepeatedMessage(request, field, i)));
      }
    } else if (reflection.HasField(request, field)) {
      RETURN_IF_ERROR(is_text ? ValidateStringField(
                                    *field, reflection.GetStringReference(request, field, &scratch))
                              : ValidateUtf8(reflection.GetMessage(request, field)));
    }
  }
  return OkStatus();
}

}  // namespace nearwell::client
