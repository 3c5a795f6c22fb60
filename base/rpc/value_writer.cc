#include "base/rpc/value_writer.h"

#include <google/protobuf/struct.pb.h>

#include "base/bytes.h"
#include "base/rpc/field_writer.h"

namespace nearwell {

using google::protobuf::ListValue;
using google::protobuf::Struct;
using google::protobuf::Value;
using protozero::pbf_wire_type;

void ValueWriter::SetNull() const {
  Write(Value::kNullValueFieldNumber, pbf_wire_type::varint, {"\0", 1});
}
void ValueWriter::SetNumber(double number) const {
  Write(Value::kNumberValueFieldNumber, pbf_wire_type::fixed64, AsBytes(std::span(&number, 1)));
}
void ValueWriter::SetBool(bool value) const {
  Write(Value::kBoolValueFieldNumber, pbf_wire_type::varint, {value ? "\1" : "\0", 1});
}
void ValueWriter::SetString(std::string_view text) const {
  Write(Value::kStringValueFieldNumber, pbf_wire_type::length_delimited, text);
}
void ValueWriter::SetObject(std::string_view fields) const {
  Write(Value::kStructValueFieldNumber, pbf_wire_type::length_delimited, fields);
}
void ValueWriter::SetList(std::string_view values) const {
  Write(Value::kListValueFieldNumber, pbf_wire_type::length_delimited, values);
}

void ValueWriter::Write(int field, pbf_wire_type type, std::string_view bytes) const {
  const bool delimited = type == pbf_wire_type::length_delimited;
  const size_t value = delimited ? FieldWriter::GetEncodedSize(bytes.size()) : 1 + bytes.size();
  const size_t entry =
      name_ ? FieldWriter::GetEncodedSize(name_->size()) + FieldWriter::GetEncodedSize(value)
            : value;
  static_assert(int{Struct::kFieldsFieldNumber} == int{ListValue::kValuesFieldNumber});
  FieldWriter fields(out_, FieldWriter::GetEncodedSize(entry));
  fields.WriteHeader(Struct::kFieldsFieldNumber, entry);
  if (name_) {
    fields.WriteField(kKeyTag, *name_);
    fields.WriteHeader(kValueTag, value);
  }
  delimited ? fields.WriteHeader(field, bytes.size()) : fields.WriteTag(field, type);
  fields.Append(bytes);
}

}  // namespace nearwell
