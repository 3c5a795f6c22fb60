// Reads and edits stored attributes without decoding them whole. They are a serialized
// google.protobuf.Struct whose members are sorted by name.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nearwell {

// The names that lead to an attribute through nested objects.
using AttributePath = std::vector<std::string>;

// A view of a google.protobuf.Value.
struct EncodedValue {
  // These are the field numbers of the message.
  enum class Kind : uint8_t { kNull = 1, kNumber, kString, kBoolean, kObject, kList };

  Kind kind = Kind::kNull;
  double number = 0;         // For a boolean, 0 or 1.
  std::string_view bytes{};  // A string's text, an object's members or a list's elements.

  // An empty `message` is null.
  static EncodedValue Decode(std::string_view message);
};

// Iterates over the members of an object or the elements of a list, which are both field 1.
class EntryReader {
 public:
  explicit EntryReader(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool Next() { return reader_.next(1, protozero::pbf_wire_type::length_delimited); }

  // Call one of these after each Next(). A value is a serialized google.protobuf.Value.
  std::string_view ReadElement() { return ReadBytes(reader_); }
  std::pair<std::string_view, std::string_view> ReadMember() {
    const std::string_view entry = ReadElement();
    std::pair<std::string_view, std::string_view> member;
    for (protozero::pbf_reader fields(entry.data(), entry.size()); fields.next();)
      (fields.tag() == 1 ? member.first : member.second) = ReadBytes(fields);
    return member;
  }

  static std::string_view ReadBytes(protozero::pbf_reader& reader) {
    const protozero::data_view view = reader.get_view();
    return {view.data(), view.size()};
  }

 private:
  protozero::pbf_reader reader_;
};

// Calls `visit` with each value at `path` within `value`, except nulls. The path passes through
// lists. A list at its end is visited, and then so is each element.
template <typename Visitor>
void ForEachValue(const EncodedValue& value, std::span<const std::string> path, Visitor&& visit) {
  using enum EncodedValue::Kind;
  if (path.empty() && value.kind != kNull) visit(value);
  if (value.kind == kList) {
    for (EntryReader elements(value.bytes); elements.Next();)
      ForEachValue(EncodedValue::Decode(elements.ReadElement()), path, visit);
  } else if (value.kind == kObject && !path.empty()) {
    for (EntryReader members(value.bytes); members.Next();) {
      if (const auto [name, member] = members.ReadMember(); name == path.front())
        return ForEachValue(EncodedValue::Decode(member), path.subspan(1), visit);
    }
  }
}

template <typename Visitor>
void ForEachValue(std::string_view attributes, std::span<const std::string> path, Visitor&& visit) {
  ForEachValue(EncodedValue{.kind = EncodedValue::Kind::kObject, .bytes = attributes}, path, visit);
}

// Returns `attributes` with each of `members`, another encoded Struct, added or replaced.
std::string SetAttributes(std::string_view attributes, std::string_view members);

// These return `attributes` with only, or without, the values at `paths`, which must be sorted.
std::string SelectAttributes(std::string_view attributes, std::span<const AttributePath> paths);
std::string RemoveAttributes(std::string_view attributes, std::span<const AttributePath> paths);

}  // namespace nearwell
