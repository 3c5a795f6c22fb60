#pragma once

#include <optional>
#include <protozero/types.hpp>
#include <string>

namespace nearwell {

// Appends one value to an encoded google.protobuf.Struct, under a name, or else to a ListValue.
class ValueWriter {
 public:
  ValueWriter(std::string& out, std::optional<std::string_view> name) : out_(out), name_(name) {}

  void SetNull() const;
  void SetNumber(double number) const;
  void SetBool(bool value) const;
  void SetString(std::string_view text) const;
  // These take what other ValueWriters have encoded.
  void SetObject(std::string_view fields) const;
  void SetList(std::string_view values) const;

 private:
  void Write(int field, protozero::pbf_wire_type type, std::string_view bytes) const;

  std::string& out_;
  std::optional<std::string_view> name_;
};

}  // namespace nearwell
