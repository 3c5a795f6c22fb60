// Stored messages in the Protobuf wire format, which can gain a field. Each message has an enum of
// its tags.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace nearwell {

template <typename Tag>
class TaggedWriter {
 public:
  void PutInteger(Tag tag, uint64_t value) {
    protozero::pbf_writer(bytes_).add_uint64(static_cast<uint32_t>(tag), value);
  }
  void PutBytes(Tag tag, std::string_view value) {
    protozero::pbf_writer(bytes_).add_bytes(static_cast<uint32_t>(tag), value.data(), value.size());
  }

  std::string Finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// The value of one field. Reading it as the wrong type makes its message malformed.
class TaggedField {
 public:
  // Consumes the current field of `reader`.
  explicit TaggedField(protozero::pbf_reader& reader) : type_(reader.wire_type()) {
    if (type_ == protozero::pbf_wire_type::varint) {
      integer_ = reader.get_uint64();
    } else if (type_ == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      reader.skip();
    }
  }

  bool ok() const { return ok_; }

  uint64_t GetInteger() {
    ok_ = ok_ && type_ == protozero::pbf_wire_type::varint;
    return integer_;
  }
  std::string_view GetBytes() {
    ok_ = ok_ && type_ == protozero::pbf_wire_type::length_delimited;
    return bytes_;
  }
  std::vector<double> GetDoubles() {
    std::vector<double> values(GetBytes().size() / sizeof(double));
    ok_ = ok_ && AsBytes(values).size() == bytes_.size();
    bytes_.copy(reinterpret_cast<char*>(values.data()), AsBytes(values).size());
    return values;
  }
  // Reads a nested message, as ReadTaggedFields() does.
  template <typename Tag, typename Visitor>
  void ReadMessage(Visitor visit) {
    const std::string_view message = GetBytes();
    ok_ = ok_ && VisitFields<Tag>(message, visit);
  }

  // Returns whether `message` is well formed.
  template <typename Tag, typename Visitor>
  static bool VisitFields(std::string_view message, Visitor visit) try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      const auto tag = static_cast<Tag>(reader.tag());
      const bool is_representable = static_cast<uint32_t>(tag) == reader.tag();
      TaggedField field(reader);
      if (is_representable) visit(tag, field);
      if (!field.ok()) return false;
    }
    return true;
  } catch (const protozero::exception&) {
    return false;
  }

 private:
  protozero::pbf_wire_type type_;
  uint64_t integer_ = 0;
  std::string_view bytes_;
  bool ok_ = true;
};

// Calls visit(tag, field) for each field of `message`. A visitor ignores the tags that it does not
// know. Returns DATA_LOSS, naming `description`, if the message is malformed.
template <typename Tag, typename Visitor>
Status ReadTaggedFields(std::string_view message, std::string_view description, Visitor visit) {
  return TaggedField::VisitFields<Tag>(message, visit) ? OkStatus() : MalformedError(description);
}

}  // namespace nearwell
