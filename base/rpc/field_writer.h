#pragma once

#include <algorithm>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <string>

namespace nearwell {

// The fields of a map's entry.
inline constexpr int kKeyTag = 1;
inline constexpr int kValueTag = 2;

// Writes fields whose sizes are known, directly into the output. All of the tags take one byte.
class FieldWriter {
 public:
  static size_t GetEncodedSize(size_t bytes) {
    return 1 + protozero::length_of_varint(bytes) + bytes;
  }

  // `bytes` is the size of all that will be written.
  FieldWriter(std::string& out, size_t bytes) {
    out.resize(out.size() + bytes);
    cursor_ = out.data() + out.size() - bytes;
  }

  void WriteTag(int field, protozero::pbf_wire_type type) {
    *cursor_++ = static_cast<char>(field << 3 | static_cast<int>(type));
  }
  void WriteHeader(int field, size_t bytes) {
    WriteTag(field, protozero::pbf_wire_type::length_delimited);
    cursor_ += protozero::add_varint_to_buffer(cursor_, bytes);
  }
  void Append(std::string_view bytes) { cursor_ = std::ranges::copy(bytes, cursor_).out; }
  void WriteField(int field, std::string_view bytes) {
    WriteHeader(field, bytes.size());
    Append(bytes);
  }

 private:
  char* cursor_;
};

}  // namespace nearwell
